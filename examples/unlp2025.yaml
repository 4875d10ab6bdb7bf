# The ten techniques of the UNLP 2025 shared task, on Ukrainian and Russian Telegram posts.
# The ids are those of its data. The wording is this project's own.
name: UNLP 2025
techniques:
  - id: loaded_language
    name: Loaded language
    description: Uses insults, slurs or other words with a strong emotional charge to sway the reader.
    quote: phrase
  - id: glittering_generalities
    name: Glittering generalities
    description: Invokes lofty, vague values such as freedom, justice, glory or the motherland in place of an argument.
  - id: euphoria
    name: Euphoria
    description: Celebrates a victory or an enemy's losses with jubilation, to lift morale.
  - id: appeal_to_fear
    name: Appeal to fear
    description: Frightens the reader with a threat or a coming disaster, to win support for a view or an action.
  - id: fud
    name: Fear, uncertainty and doubt
    description: Spreads vague rumours or hints that the authorities hide the truth, to sow anxiety and distrust.
  - id: bandwagon
    name: Bandwagon
    description: Claims that everyone, or the whole people, already thinks or acts this way.
  - id: cliche
    name: Thought-terminating cliché
    description: Closes a question with a stock phrase or a proverb, so that the reader thinks no further.
    quote: phrase
  - id: whataboutism
    name: Whataboutism
    description: Answers a criticism by accusing the other side of hypocrisy or of doing the same.
  - id: cherry_picking
    name: Cherry picking
    description: Presents only the facts or quotes that support one side's conclusion, and leaves out the rest.
  - id: straw_man
    name: Straw man
    description: Distorts an opponent's position into an absurd one, and then attacks that.
