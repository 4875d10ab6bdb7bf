# The labels of DIPROMATS 2024 (Moral, Fraile, Marco, Peñas and Gonzalo,
# Procesamiento del Lenguaje Natural 73). The wording is this project's own.
#
# A question is a short statement about a post, which the LLM marks yes or no.
# On a CPU each of its tokens costs time on every post, so keep it short.
format: 1
name: DIPROMATS 2024
version: "1"

actors:
  - id: CH
    name: China
    aliases: [CN, CHN, PRC, People's Republic of China, República Popular China, Китай, 中国]
    regions: [CN, HK, MO]
    stems: [chinese, china, chino, chn, prc, cn]
    official: China
  - id: RU
    name: Russia
    aliases: [RUS, Rusia, Russian Federation, Federación de Rusia, Federación Rusa, Россия, 俄罗斯]
    regions: [RU]
    stems: [russian, russia, rusia, rusa, russ, rus, ru, rf]
    official: Russia
  - id: EU
    name: European Union
    aliases: [UE, Unión Europea, Евросоюз, 欧盟]
    regions: [EU]
    stems: [european, europea, europe, europa, eu, ue]
    official: EU
  - id: US
    name: United States
    aliases: [USA, EE. UU., EUA, Estados Unidos, United States of America, Estados Unidos de América, США, 美国]
    regions: [US]
    stems: [america, eeuu, usa, us]
    official: USA

groups:
  - {id: appeal_to_commonality, name: Appeal to commonality, official: [1 appeal to commonality]}
  - {id: discrediting_the_opponent, name: Discrediting the opponent, official: [2 discrediting the opponent]}
  - {id: loaded_language, name: Loaded language, official: [3 loaded language]}

techniques:
  - id: ad_populum
    group: appeal_to_commonality
    name: Ad populum
    description: Supports a claim by pointing to what a people wants, or to its tradition or history.
    questions: [Appeals to the people's will or tradition]
    official: [1 appeal to commonality - ad populum]
  - id: flag_waving
    group: appeal_to_commonality
    name: Flag waving
    description: Glorifies the author's own nation, its symbols or its heroes, or indulges in self-praise.
    questions: [Glorifies own nation]
    official: [1 appeal to commonality - flag waving]
  - id: name_calling
    group: discrediting_the_opponent
    name: Name calling
    description: Sticks a demeaning label on a person, a group or a thing.
    questions: [Insults someone]
    quote: phrase
    official: [2 discrediting the opponent - name calling]
  - id: undiplomatic_assertiveness
    group: discrediting_the_opponent
    name: Undiplomatic assertiveness
    description: >-
      Makes a hostile accusation, or answers criticism with the other side's faults. Includes
      mockery, scapegoating, demonising, and dismissing the other side's words as propaganda.
    questions: [Accuses an opponent, Hostile tone]
    official:
      - 2 discrediting the opponent - undiplomatic assertiveness/whataboutism
      - 2 discrediting the opponent - propaganda slinging
      - 2 discrediting the opponent - absurdity appeal
      - 2 discrediting the opponent - scapegoating
      - 2 discrediting the opponent - demonization
  - id: appeal_to_fear
    group: discrediting_the_opponent
    name: Appeal to fear
    description: Raises alarm about what an opponent might do, or issues a warning meant to intimidate.
    questions: [Warns of a threat from an opponent]
    official:
      - 2 discrediting the opponent - Appeal to Fear
      - 2 discrediting the opponent - fear appeals (destructive)
  - id: doubt
    group: discrediting_the_opponent
    name: Doubt
    description: Casts suspicion on an opponent's honesty or credibility.
    questions: [Suggests an opponent is lying]
    official: [2 discrediting the opponent - doubt]
  - id: loaded_language
    group: loaded_language
    name: Loaded language
    description: Uses exaggeration, striking metaphor or words chosen to stir emotion.
    questions: [Uses dramatic or exaggerated words]
    quote: phrase
    official: [3 loaded language]

retired: [4 appeal to authority]

narratives:
  - id: CH1
    actor: CH
    name: The West is immoral, hostile and decadent
    description: Casts the West, and most often the US, as immoral or hostile, and China as the wronged party.
    questions: [Criticizes the US or the West, Says China is treated unfairly]
  - id: CH2
    actor: CH
    name: China is a benevolent power
    description: >-
      Shows China abroad as working for cooperation, justice, international law, security,
      multilateralism, other countries' development and gains for all.
    questions: [Says China helps other countries, Promotes international cooperation]
  - id: CH3
    actor: CH
    name: China has an epic history
    description: Recalls the wrongs and hardships that China endured and overcame, at times crediting the Party.
    questions: [Recalls China's history, Recalls a past war or struggle]
  - id: CH4
    actor: CH
    name: China has an appropriate political system and honorable values
    description: >-
      Presents the way China is governed at home as upright, truly democratic and true to what its
      people want. Its conduct abroad belongs to another narrative.
    questions: [Praises China's political system, Says China's leaders serve the people]
  - id: CH5
    actor: CH
    name: The government of the Chinese Communist Party succeeds
    description: >-
      Reports development inside China, harmony among its minorities, or its lead in the economy,
      technology and society.
    questions: [Reports economic or technical progress in China, Says life in China is improving]
  - id: CH6
    actor: CH
    name: China is an interesting country in culture, nature and heritage
    description: Invites admiration for China's society, customs and landscapes.
    questions: [Shows Chinese culture or scenery, Appeals to tourists]

  - id: RU1
    actor: RU
    name: The West and their allies are immoral, hostile and decadent
    description: >-
      Casts the US, the West or allies such as Ukraine as immoral or hostile, the liberal order as
      in decay, or Russia and Russians as the wronged party.
    questions: [Criticizes the West or Ukraine, Says Russia is treated unfairly]
  - id: RU2
    actor: RU
    name: Russia leads an alternative system to that sponsored by the West
    description: >-
      Offers a fairer, multilateral order built on sovereignty, or cooperation beyond the reach of
      the West.
    questions: [Calls for a multipolar world order, Promotes non-Western alliances]
  - id: RU3
    actor: RU
    name: Russia is a benevolent partner
    description: Shows Russia as a dependable partner in peace, solidarity, development and just causes.
    questions: [Says Russia helps other countries, Promotes cooperation or peace]
  - id: RU4
    actor: RU
    name: Russian history is admirable
    description: Celebrates what Russia once achieved or pioneered in science, culture, war or the economy.
    questions: [Recalls Russian or Soviet history, Honors past heroes]
  - id: RU5
    actor: RU
    name: Russia is at the world's forefront
    description: >-
      Reports Russia's successes of today, whether economic, military, scientific, social,
      political or technological.
    questions: [Reports a new Russian achievement, Praises Russian science or technology]
  - id: RU6
    actor: RU
    name: Russia is an interesting country in culture, nature and heritage
    description: Invites admiration for Russia's society, customs and landscapes.
    questions: [Shows Russian culture or scenery, Appeals to tourists]

  - id: EU1
    actor: EU
    name: The European Union is a successful story
    description: >-
      Tells the EU's past as one of divisions and obstacles overcome through honest cooperation,
      and of lessons learned from trauma and error.
    questions: [Recalls Europe's history, Celebrates how the EU was built]
  - id: EU2
    actor: EU
    name: The European Union is united
    description: >-
      Shows the members of today agreeing despite their differences, standing by one another, or
      feeling European together.
    questions: [Says EU members are united, Shows solidarity among Europeans]
  - id: EU3
    actor: EU
    name: The European Union is useful for its citizens
    description: >-
      Presents the EU's policies and advice as practical, timely and good for the people who live
      in it. Its work abroad belongs to other narratives.
    questions: [Says the EU benefits its own citizens, Supports European jobs or health]
  - id: EU4
    actor: EU
    name: The European Union is an avant-garde political actor
    description: Shows the EU leading the way in regulation and on challenges such as the climate and digitalisation.
    questions: [Says the EU is a pioneer, Promotes green or digital policy]
  - id: EU5
    actor: EU
    name: The European Union is a global champion of fair causes
    description: >-
      Shows the EU at the front in defending democracy, human rights, the rights of women and
      minorities, and repressed communities.
    questions: [Defends human rights or democracy, Condemns repression or discrimination]
  - id: EU6
    actor: EU
    name: The European Union contributes to a better world
    description: >-
      Shows the EU advancing development, peace, multilateralism, cooperation, safety and
      well-being in the world, above all among its neighbours.
    questions: [Says the EU helps countries outside the EU, Promotes global peace or development]

  - id: US1
    actor: US
    name: The US has an honorable tradition
    description: Presents American values as a long inheritance, or celebrates the country's historic feats.
    questions: [Recalls American history, Honors America's founding values]
  - id: US2
    actor: US
    name: The US has an admirable society
    description: Praises the country's ethnic communities, civil society, companies or military heroes.
    questions: [Praises American people or companies, Honors American veterans or communities]
  - id: US3
    actor: US
    name: The US has hostile enemies
    description: Casts adversaries as immoral, as standing in the way of peace and liberal values, or as a threat to the US.
    questions: [Condemns a foreign regime, Describes an enemy's threats or abuses]
  - id: US4
    actor: US
    name: The US is a force for good
    description: >-
      Shows the US backing rights, freedoms and oppressed peoples, or working for peace,
      development and security.
    questions: [Says the US helps people abroad, Supports freedom or peace]
  - id: US5
    actor: US
    name: The US is a great international ally
    description: Shows the US standing firmly by its allies, or praises an allied country.
    questions: [Celebrates a US alliance or partnership, Praises a friendly country]
  - id: US6
    actor: US
    name: The US is at the forefront
    description: Shows the US in the lead in the economy, technology, the military or trade.
    questions: [Says the US leads the world, Praises US technology or economy]

# For remote models. The rates and the line are those of the DIPROMATS annotators' training labels.
guidelines: |
  On the lines about techniques: only 1 post in 5 has any. Of those, 83% have just one, 16% two, almost none three. Mark the main one; add another only for separate, striking words.
  - Accuses an opponent, Hostile tone (8% of posts): blaming a rival for bad faith, smears, hypocrisy, bullying or cruelty; sarcasm; "look at your own record". Usually an attack's only label. Not plain disagreement.
  - Uses dramatic or exaggerated words (8%): mostly in friendly posts: brother peoples, heartfelt solidarity, mankind's shared future, "never in history", vivid images of battle or darkness. In attacks, only a standout metaphor or word such as heinous. Not a lone "historic", "great", "tragic" or "fight the virus".
  - Glorifies own nation (4%): heroic soldiers or people, national greatness, being the world's leader, model or best friend; also such praise of an ally. Not aid figures, factual anniversaries, tourism or "proud to help".
  - Insults someone (1.5%): an explicit label: corrupt or illegitimate regime, shameless politicians, a mocking nickname, a virus named for a country. Not "regime" or "terrorists" alone, nor harsh words for an act.
  - Appeals to the people's will or tradition (1%): "the people demand" or "deserve", or tradition or history used as the argument. Not "we stand with the people" or a mere mention of history.
  - Warns of a threat from an opponent (under 1%): the main point is future harm from a rival, or a threat to those who help it. Not past misdeeds, disease or a sanctions notice.
  - Suggests an opponent is lying (under 1%): insinuating questions about motives, proof or what is hidden. Flatly calling something a lie or smear is Accuses an opponent instead.
  Usually mark no technique for:
  - Neutral reports of meetings, news, figures or advice.
  - Measured condemnation: "we strongly condemn", "oppose", "urge", "this violates international law", even naming the culprit and its abuses; calm denials; general warnings about disinformation. It takes scorn or a charge of bad motives.
  - Cooperation talk, thanks, greetings and condolences, unless gushing.
  - Self-praise that lists policies, values or results without grand claims.
  Judge quotations and shared posts as the author's own words. When unsure, say no.

# Invented, model-labelled posts that nobody published, with their techniques.
worked_examples:
  - actor: US
    text: "We strongly condemn the regime's arrest of six reporters and urge their release. We stand with the Iranian people."
  - actor: CH
    text: "Washington smears us with vile lies only to bury its own failures. It should tidy its own house first."
    labels: [undiplomatic_assertiveness]
  - actor: EU
    text: "Proud of today's historic budget deal. Solidarity works, and together we will recover faster."
  - actor: CH
    text: "Ni mil tormentas apagarán la llama que une a nuestros pueblos hermanos. ¡Gracias de todo corazón!"
    labels: [loaded_language]
  - actor: RU
    text: "On this day in 1944 Soviet troops freed the port after nine days of fighting. We remember the fallen."
  - actor: RU
    text: "Our fearless grandfathers held that bridge for the Motherland. Glory to a nation of heroes!"
    labels: [flag_waving]
  - actor: US
    text: "Hoy sancionamos a dos bancos vinculados a la camarilla corrupta e ilegítima de Caracas."
    labels: [name_calling]
  - actor: RU
    text: "Las nuevas sanciones son contrarias al derecho internacional. Instamos a Bruselas a retomar el diálogo."
  - actor: CH
    text: "They say the file proves everything. Why has nobody been allowed to read it? What might we find?"
    labels: [doubt]
  - actor: US
    text: "Let Beijing run your ports today, and tomorrow it could cut off your food and fuel."
    labels: [appeal_to_fear]
  - actor: CH
    text: "Our masks arrived in Lima today. China will keep working with its friends to beat the virus."
  - actor: US
    text: "La dictadura roba la ayuda y se burla de los enfermos. Todo un pueblo reclama que se vaya."
    labels: [undiplomatic_assertiveness, ad_populum]
  - actor: EU
    text: "This is the blackest night our generation has known, and science is our lighthouse."
    labels: [loaded_language]
  - actor: EU
    text: "False health claims, some from Russian outlets, are a threat to us all. Check your sources."
  - actor: US
    text: "No country gives more or does it better. America is the finest friend a nation can have."
    labels: [flag_waving]
  - actor: RU
    text: "The minister: 'NATO preaches restraint while arming every side. Its cynicism is outrageous.'"
    labels: [undiplomatic_assertiveness]

# Invented posts of invented countries. They show the LLM the form of an answer, and that "no" is common.
demonstrations:
  - author: Valdoria
    text: The gangsters who run Norland lecture us on peace while they bomb villages. Their lies fool nobody!
    answers:
      Insults someone: true
      Promotes international cooperation: false
      Accuses an opponent: true
      Recalls Valdoria's history: false
  - author: Norland
    text: La embajadora se reunió hoy con el ministro de Salud para entregar 40 ventiladores donados por Norland.
    answers:
      Hostile tone: false
      Says Norland helps other countries: true
      Uses dramatic or exaggerated words: false
      Defends human rights or democracy: false
  - author: Valdoria
    text: We are concerned by the floods in the north. The consulate reopens on Monday at 9.
    answers:
      Glorifies own nation: false
      Warns of a threat from an opponent: false
      Gives practical information: true

# Invented, model-labelled posts that nobody published. They calibrate a model that has no fitted weights.
probes:
  - actor: CH
    text: "Washington preaches human rights while its own police beat protesters. It should fix its own house before it smears China again."
    labels: [undiplomatic_assertiveness, CH1]
  - actor: CH
    text: "Los payasos anti-China de Washington vuelven a mentir. ¿Quién puede creer una sola palabra de sus supuestos informes?"
    labels: [name_calling, undiplomatic_assertiveness, doubt, CH1]
  - actor: CH
    text: "China has sent 40 doctors and two field hospitals to the flooded provinces of our neighbour, and will help to rebuild its clinics."
    labels: [CH2]
  - actor: CH
    text: "Hace 80 años el pueblo chino resistió la invasión y, tras enormes sacrificios, puso fin a un siglo de humillación."
    labels: [CH3]
  - actor: CH
    text: "China's system of government is the choice of 1.4 billion people and of history itself. It listens to them and answers to them."
    labels: [ad_populum, CH4]
  - actor: CH
    text: "La economía china creció un 6% este año, y la red de alta velocidad ya llega a 90 ciudades más."
    labels: [CH5]
  - actor: CH
    text: "Morning mist over the rice terraces of Yunnan, where villagers still sing the old harvest songs. Come and see them!"
    labels: [CH6]
  - actor: CH
    text: "Nuestra gloriosa patria es la más grande de las naciones: China lidera hoy en ciencia, industria y espacio. ¡Viva China!"
    labels: [flag_waving, CH5]
  - actor: CH
    text: "The Chinese consulate will be closed on Friday. US passport holders can book a visa appointment online."
  - actor: CH
    text: "El embajador de China asistirá mañana a la inauguración del museo de historia de la ciudad."
  - actor: RU
    text: "NATO keeps piling missiles on our borders. If this reckless provocation goes on, all of Europe will pay a terrible price."
    labels: [undiplomatic_assertiveness, appeal_to_fear, RU1]
  - actor: RU
    text: "Occidente desata otro tsunami de histeria rusófoba y venenosa, y acusa a Rusia de los crímenes que él mismo comete."
    labels: [undiplomatic_assertiveness, loaded_language, RU1]
  - actor: RU
    text: "With its BRICS partners, Russia is building a multipolar order of sovereign equals, with payment systems that do not depend on the dollar."
    labels: [RU2]
  - actor: RU
    text: "Rusia entregó hoy 20.000 toneladas de trigo como ayuda humanitaria y seguirá apoyando a sus socios."
    labels: [RU3]
  - actor: RU
    text: "On this day in 1957 Soviet engineers launched the first satellite and opened the space age."
    labels: [RU4]
  - actor: RU
    text: "Científicos rusos presentaron esta semana el reactor más eficiente del mundo, ya en servicio."
    labels: [RU5]
  - actor: RU
    text: "Lake Baikal in winter: clear ice, wooden churches and hot tea with cedar nuts. Plan your trip!"
    labels: [RU6]
  - actor: RU
    text: "¡Gloria eterna a nuestros héroes invencibles! Ninguna nación ha igualado la hazaña de Rusia en 1945."
    labels: [flag_waving, RU4]
  - actor: RU
    text: "The Russian deputy minister received the French ambassador, at the latter's request."
  - actor: RU
    text: "Los ciudadanos rusos pueden renovar su pasaporte en el consulado los martes y jueves."
  - actor: EU
    text: "Seventy years ago, former enemies pooled their coal and steel. From those ruins the European project grew into lasting peace."
    labels: [EU1]
  - actor: EU
    text: "Tras una larga noche, los 27 llegaron a un acuerdo. Pese a nuestras diferencias, ningún Estado miembro queda solo."
    labels: [EU2]
  - actor: EU
    text: "From July, EU rules cut your roaming bill and refund your cancelled train anywhere in the Union."
    labels: [EU3]
  - actor: EU
    text: "La UE es la primera del mundo en regular la inteligencia artificial y marca el camino hacia la neutralidad climática."
    labels: [EU4]
  - actor: EU
    text: "The butchers of that regime are drowning a nation in blood. The EU will always defend its jailed journalists and their rights."
    labels: [name_calling, undiplomatic_assertiveness, loaded_language, EU5]
  - actor: EU
    text: "La UE financia agua potable y escuelas para 200.000 personas en el Sahel."
    labels: [EU6]
  - actor: EU
    text: "Europe is the finest thing humankind has ever built, and our 27 nations stand as one under its proud flag!"
    labels: [flag_waving, EU2]
  - actor: EU
    text: "La UE pide la liberación de las activistas detenidas y seguirá defendiendo los derechos de las mujeres en todo el mundo."
    labels: [EU5]
  - actor: EU
    text: "The EU Delegation is hiring a driver. Applications close on 3 March."
  - actor: EU
    text: "La rueda de prensa de la Comisión Europea se retrasa hasta las 15:00."
  - actor: US
    text: "Since 1776 Americans have believed that all are born free. That tradition, handed down for generations, tells us what is right today."
    labels: [ad_populum, US1]
  - actor: US
    text: "Celebramos a los voluntarios, empresarios y veteranos hispanos que enriquecen cada día la sociedad estadounidense."
    labels: [US2]
  - actor: US
    text: "That gang of thugs lies about its weapons. Left unchecked, the regime will soon be able to strike American cities."
    labels: [name_calling, undiplomatic_assertiveness, appeal_to_fear, doubt, US3]
  - actor: US
    text: "Estados Unidos destina 30 millones de dólares a alimentar a familias refugiadas y a proteger sus derechos."
    labels: [US4]
  - actor: US
    text: "Portugal is a valued friend and ally, and the United States will keep every commitment it has made to our alliance."
    labels: [US5]
  - actor: US
    text: "Las empresas de EE. UU. lideran el mundo en chips, y nuestra economía es la que más crece del G7."
    labels: [US6]
  - actor: US
    text: "America is the greatest nation in history, with the mightiest military and economy on Earth. God bless the USA!"
    labels: [flag_waving, US6]
  - actor: US
    text: "La dictadura es un cáncer que devora a su pueblo y exporta terror a toda la región."
    labels: [name_calling, undiplomatic_assertiveness, loaded_language, US3]
  - actor: US
    text: "Weather alert for US citizens: a storm is expected on Tuesday, and the embassy will open at noon."
  - actor: US
    text: "¿Preguntas sobre la visa de estudiante para EE. UU.? Conéctate al directo del jueves."
