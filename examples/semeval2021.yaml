# The 20 text techniques of SemEval-2021 Task 6 (Dimitrov and others), for the text of memes.
# The names are the task's. The definitions, questions and examples are this project's own, and
# every example is invented. Each id comes from its name: Flag-waving is flag_waving.
format: 1
name: SemEval-2021 Task 6
version: "1"

techniques:
  - name: Appeal to authority
    description: Treats a claim as true because an expert or an admired figure made it.
    questions: [Quotes an authority]
    examples: ["THE COUNTRY'S TOP PROFESSOR SAYS THE TAX WORKS. SO IT WORKS."]
  - name: Appeal to fear/prejudice
    description: Wins support by frightening people about the alternative, or by stirring a prejudice.
    questions: [Tries to frighten people]
    examples: ["IF THEY WIN ON SUNDAY, YOUR CHILDREN WILL NEVER BE SAFE AGAIN"]
  - name: Black-and-white Fallacy/Dictatorship
    description: Presents two choices, or one, as all that there are.
    questions: [Offers only two choices]
    examples: ["EITHER YOU BACK THE MAYOR OR YOU HATE THIS CITY"]
  - name: Causal Oversimplification
    description: Puts a complex problem down to one cause, or to one culprit.
    questions: [Blames a single cause]
    examples: ["Crime, rent, traffic: all of it comes from one law."]
  - name: Doubt
    description: Questions whether someone or something can be believed or is fit for the job.
    questions: [Questions someone's credibility, Asks a sceptical question]
    examples: ["HE COULDN'T RUN A BAKERY. AND WE SHOULD TRUST HIM WITH THE BUDGET?"]
  - name: Exaggeration/Minimisation
    description: Makes something out to be far bigger, better or worse than it is, or far smaller.
    questions: [Exaggerates]
    examples: ["THE WORST DECISION IN THE ENTIRE HISTORY OF MANKIND"]
  - name: Flag-waving
    description: Plays on pride in a nation or a group to justify an idea.
    questions: [Appeals to patriotism]
    examples: ["Real patriots stand up for our flag and our homeland."]
  - name: Glittering generalities (Virtue)
    description: Attaches vague, cherished words such as hope or freedom to a person or a cause.
    questions: [Praises with noble words]
    examples: ["A leader of hope, honour, freedom and light."]
  - name: Loaded Language
    description: Picks words for their emotional charge, good or bad, to sway the reader.
    questions: [Uses emotional words, Uses harsh words]
    examples: ["THIS SICKENING BETRAYAL IS TEARING OUR TOWN APART"]
  - name: Misrepresentation of Someone's Position (Straw Man)
    description: Swaps an opponent's view for a weaker or sillier one, and attacks that.
    questions: [Distorts an opponent's view]
    examples: ["THEY WANT BIKE LANES. SO THEY THINK GRANDMA SHOULD CYCLE TO HOSPITAL."]
  - name: Name calling/Labeling
    description: Pins a label on a target that the audience hates, fears or adores.
    questions: [Uses an insulting label]
    examples: ["LOOK WHO'S BACK: THE CLOWN-IN-CHIEF AND HIS IDIOT MINISTERS"]
  - name: Obfuscation, Intentional vagueness, Confusion
    description: Is unclear on purpose, so that readers supply their own meaning.
    questions: [Is deliberately vague]
    examples: ["Certain things happened, and certain people know what they mean."]
  - name: Presenting Irrelevant Data (Red Herring)
    description: Brings in something beside the point, to draw attention from the issue.
    questions: [Changes the subject]
    examples: ["You ask about the missing funds, but have you seen our lovely new park?"]
  - name: Reductio ad hitlerum
    description: Condemns an idea by tying it to a hated figure or movement, such as the Nazis.
    questions: [Compares someone to Nazis or dictators]
    examples: ["YOU KNOW WHO ELSE LIKED MOTORWAYS? THE NAZIS."]
  - name: Repetition
    description: Says the same thing again and again, so that it comes to be accepted.
    questions: [Repeats the same words]
    examples: ["THEY FAILED. THEY FAILED. THEY FAILED AGAIN."]
  - name: Slogans
    description: Uses a short, catchy phrase in place of an argument.
    questions: [Uses a slogan]
    examples: ["OUR STREETS, OUR RULES!"]
  - name: Smears
    description: Sets out to damage the reputation of a person or a group.
    questions: [Attacks someone's reputation, Attacks a politician]
    examples: ["THE GOVERNOR TAKES BRIBES, CHEATS HER STAFF AND LIES ABOUT BOTH"]
  - name: Thought-terminating cliché
    description: Shuts down discussion with a stock phrase.
    questions: [Ends debate with a cliché]
    examples: ["It is what it is. End of story."]
  - name: Whataboutism
    description: Answers a charge by accusing the other side of hypocrisy, without rebutting it.
    questions: [Points out hypocrisy]
    examples: ["THEY COMPLAIN ABOUT OUR DEBT. WHAT ABOUT THE BILLIONS THEY WASTED?"]
  - name: Bandwagon
    description: Urges people to join in because everyone else has.
    questions: [Says everyone agrees]
    examples: ["Everybody has already signed. Don't be the last one!"]

# Solved checklists, which show the model what memes are like and how strict to be.
demonstrations:
  - author: a meme page
    text: The crooked clown in city hall stole your savings and lied about it. Disgusting!
    answers:
      Uses emotional words: true
      Appeals to patriotism: false
      Calls someone names: true
      Attacks someone's reputation: true
      Questions someone's credibility: false
      Exaggerates: false
  - author: a meme page
    text: Me waiting for the election results. Day three.
    answers:
      Attacks someone's reputation: false
      Calls someone names: false
      Uses emotional words: false
      Exaggerates: false
  - author: a meme page
    text: The minister never ran a school. And we should trust her to run all of them?
    answers:
      Questions someone's credibility: true
      Uses emotional words: false
      Calls someone names: false
      Attacks someone's reputation: true
  - author: a meme page
    text: The greatest, most glorious victory in all of human history!
    answers:
      Exaggerates: true
      Attacks someone's reputation: false
      Uses emotional words: true
      Questions someone's credibility: false
