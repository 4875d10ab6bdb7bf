# A codebook. Only a label's name and description are required, and any section may be left out.
# Everything below is invented: replace it, then run `diplolens codebook check` on this file.
format: 1
name: My codebook
version: "1"

# Whom the authors speak for. Your input's actor or country column names one of these.
actors:
  - id: VA
    name: Valdoria
    aliases: [Republic of Valdoria]

# Ways of persuading, which are looked for in every post.
techniques:
  - name: Mockery
    description: Ridicules an opponent instead of answering them.

# Stories that an actor tells. One without an actor is looked for in every post.
narratives:
  - id: VA1
    actor: VA
    name: Valdoria is generous
    description: Shows Valdoria giving aid to other countries.
    # Short statements that the model marks yes or no. Without any, they are written for you.
    questions: [Says Valdoria helps other countries, Mentions aid or donations]
    # Posts that plainly have the label. They show what a true yes looks like.
    examples:
      - Valdoria has sent three ships of grain to its flooded neighbour.
