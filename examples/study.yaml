# The codebook of docs/study.md: a draft of `diplolens discover`, after editing. All of it is invented.
format: 1
name: Valdoria and Norland
extends: built-in

actors:
  - {id: VA, name: Valdoria}
  - {id: NL, name: Norland}

narratives:
  - id: labs
    actor: VA
    name: Norland makes biological weapons
    description: Claims that Norland runs secret laboratories for germ warfare.
  - id: sanctions
    actor: VA
    name: Sanctions backfire
    description: Claims that sanctions on Valdoria hurt those who impose them.
  - id: grain
    actor: VA
    name: Valdoria feeds the world
    description: Shows Valdoria supplying grain and food to hungry countries.
  - id: minority
    actor: VA
    name: Norland persecutes Valdorians
    description: Accuses Norland of oppressing its Valdorian minority and their language.
  - id: liberation
    actor: VA
    name: Valdoria liberated the continent
    description: Honours the sacrifice of Valdoria's soldiers in the great war.
  - id: peacemaker
    actor: NL
    name: Norland is a peacemaker
    description: Shows Norland mediating between enemies to end wars.
  - id: green
    actor: NL
    name: Norland leads on the climate
    description: Shows Norland ahead of others in clean energy and cutting emissions.
  - id: bullied
    actor: NL
    name: Valdoria bullies Norland
    description: Accuses Valdoria of military threats against its small neighbour.
