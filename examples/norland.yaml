# A small narrative codebook for another actor. Norland is an invented country, and the examples
# are invented. docs/codebooks.md uses it.
format: 1
name: Norland
version: "1"

actors:
  - {id: NL, name: Norland, aliases: [Kingdom of Norland, Norlandia]}

narratives:
  - id: peacemaker
    actor: NL
    name: Norland is a peacemaker
    description: Shows Norland mediating between enemies or working to end wars.
    questions: [Mentions peace talks or a ceasefire, Says Norland works for peace]
    examples:
      - The two sides met again in our capital today, and Norland will host them until the guns fall silent.
      - Gracias a la mediación de Norland, el alto el fuego empieza esta noche.
  - id: green
    actor: NL
    name: Norland leads on the climate
    description: Shows Norland ahead of others in clean energy or in protecting nature.
    questions: [Mentions climate or clean energy, Says Norland protects the environment]
    examples:
      - Nine tenths of Norland's power now comes from wind and water. Others can follow.
      - Norland será el primer país en cerrar todas sus centrales de carbón.
  - id: besieged
    actor: NL
    name: Norland is bullied by larger powers
    description: Casts Norland as the victim of a larger country's threats or pressure.
    questions: [Complains of threats or pressure, Says Norland is treated unfairly]
    examples:
      - Once more our giant neighbour blocks Norland's ports to punish us for speaking freely.
      - Las sanciones contra Norland son un chantaje de quienes no toleran a un país pequeño y libre.
