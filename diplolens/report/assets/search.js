// Finding words and phrases, whatever their case, accents and apostrophes.

const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}`;
/** A letter or digit of a script in which a word ends at a space. */
const WORD = String.raw`(?![${UNSPACED}])[\p{L}\p{N}]`;
const IS_WORD = new RegExp(WORD, "u");

const folded = words =>
  words
    .replace(/[’‘ʼ`´]/g, "'")
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\p{M}/gu, "")
    .replace(/[“”„«»]/g, '"')
    .replace(/[‐-―]/g, "-")
    .replaceAll("ς", "σ");

/** A pattern for each word and each "quoted phrase". It matches whole words, and * stands for any ending. */
function patternsOf(query) {
  const terms = [...folded(query).matchAll(/"([^"]*)"?|[^\s"]+/g)].map(([all, phrase]) =>
    (phrase ?? all).trim(),
  );
  return terms
    .filter(term => /[^*\s]/.test(term))
    .map(term => {
      const letters = [...term];
      const edge = letter => IS_WORD.test(letter) || letter === "*";
      const body = term
        .replace(/[\\^$.+?()[\]{}|/]/g, "\\$&")
        .replace(/\*+/g, `(?:${WORD})*`)
        .replace(/\s+/g, String.raw`[^\p{L}\p{N}]+`);
      return new RegExp(
        `${edge(letters[0]) ? `(?<!${WORD})` : ""}${body}${edge(letters.at(-1)) ? `(?!${WORD})` : ""}`,
        "gu",
      );
    });
}

/** The [start, end] of each match, counted in the text's `letters`. */
function matchesIn(letters, patterns) {
  if (!patterns.length) return [];
  const pieces = letters.map(folded);
  const origins = pieces.flatMap((piece, n) => Array(piece.length).fill(n));
  return patterns
    .flatMap(pattern => [...pieces.join("").matchAll(pattern)])
    .map(({ index, 0: match }) => [origins[index], origins[index + match.length] ?? letters.length]);
}
