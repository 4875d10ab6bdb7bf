# The five main claims of CARDS (Coan, Boussalis, Cook and Nanko, 2021). The wording is this project's own.
name: CARDS
narratives:
  - id: C1
    name: Global warming is not happening
    description: Claims that the Earth is not warming, that ice is not melting, or that sea levels and extreme weather are not increasing.
  - id: C2
    name: Humans are not causing global warming
    description: Claims that climate change comes from natural cycles or the sun, or that greenhouse gases have little effect.
  - id: C3
    name: The impacts of climate change are not bad
    description: Claims that warming will be small or harmless, that species will adapt, or that carbon dioxide is beneficial.
  - id: C4
    name: Climate solutions will not work
    description: Claims that climate policies or clean energy are harmful, costly or ineffective, or that we need fossil fuels.
  - id: C5
    name: Climate science and the climate movement are unreliable
    description: Claims that climate science, models or data are flawed, or that scientists, activists and the media are biased, alarmist or corrupt.
