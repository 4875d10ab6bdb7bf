"""The run file's tables. A change adds a migration to the end, and never edits an earlier one.

A statement ends at a semicolon that ends a line.
"""

APPLICATION_ID = 0x44504C4C
DEFAULT_CODER = "reviewer"

_FIRST = """
CREATE TABLE texts (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, text TEXT NOT NULL);

-- One row for each combination of settings that changes labels. Verdicts never cross between them.
CREATE TABLE settings (
    id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, json TEXT NOT NULL,
    codebook INTEGER NOT NULL REFERENCES texts, used INTEGER NOT NULL, started TEXT NOT NULL
);
CREATE TABLE posts (
    id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, text TEXT NOT NULL,
    country TEXT, account TEXT, kind TEXT, language TEXT
);
-- The latest input. `columns` names the user's other columns, and `cells` holds them.
CREATE TABLE rows (
    position INTEGER PRIMARY KEY, id TEXT NOT NULL, post INTEGER NOT NULL REFERENCES posts,
    skipped TEXT, account TEXT, time TEXT, link TEXT,
    columns INTEGER NOT NULL REFERENCES texts, cells TEXT NOT NULL
);
CREATE INDEX rows_by_post ON rows (post) WHERE skipped IS NULL;

-- A trace is a list of [agent, note, chance, signals, calls], and a signal is
-- [label, source, log-odds, weight]. Names in them are ids of texts.
CREATE TABLE verdicts (
    settings INTEGER NOT NULL REFERENCES settings, post INTEGER NOT NULL REFERENCES posts,
    error TEXT, verdict TEXT, trace TEXT NOT NULL, UNIQUE (settings, post)
);
CREATE VIEW signals AS
SELECT v.settings, v.post,
    (SELECT text FROM texts WHERE id = json_extract(step.value, '$[0]')) AS agent,
    (SELECT text FROM texts WHERE id = json_extract(signal.value, '$[0]')) AS label,
    (SELECT text FROM texts WHERE id = json_extract(signal.value, '$[1]')) AS source,
    json_extract(signal.value, '$[2]') AS log_odds, json_extract(signal.value, '$[3]') AS weight
FROM verdicts v, json_each(v.trace) step, json_each(step.value, '$[3]') signal;

-- `prompt` is a list of ids of texts.
CREATE TABLE calls (
    id INTEGER PRIMARY KEY, model INTEGER NOT NULL REFERENCES texts, prompt TEXT NOT NULL,
    reply TEXT NOT NULL, error TEXT, requests INTEGER NOT NULL, input_tokens INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, seconds REAL NOT NULL, cost REAL
);
-- The key is a digest of the model, the instructions, the post and the question.
CREATE TABLE answers (
    key BLOB PRIMARY KEY, call INTEGER NOT NULL REFERENCES calls, log_odds REAL
) WITHOUT ROWID;
-- Requests that were handed to a provider's batch service, so that none is paid for twice.
CREATE TABLE jobs (request TEXT PRIMARY KEY, job TEXT NOT NULL) WITHOUT ROWID;
-- Digests of the files that this run wrote, and may therefore replace.
CREATE TABLE outputs (digest BLOB PRIMARY KEY) WITHOUT ROWID;
"""

_SECOND = """
ALTER TABLE posts ADD COLUMN context TEXT;
-- The time spent labelling under these settings, over every resumption.
ALTER TABLE settings ADD COLUMN seconds REAL;
-- A person's labels. `judged` is a text that maps each label they saw to a digest of its meaning.
CREATE TABLE reviews (
    post INTEGER PRIMARY KEY REFERENCES posts, yes TEXT NOT NULL, leaning TEXT NOT NULL,
    judged INTEGER NOT NULL REFERENCES texts, time TEXT NOT NULL
);
"""

_THIRD = f"""
-- A step of a trace may end with a list of words, each as [label, text, weight].
-- What kind of step each agent leaves in a trace, and a specialist's label. The default is reader.
CREATE TABLE agents (name INTEGER PRIMARY KEY REFERENCES texts, kind TEXT NOT NULL, label TEXT);
INSERT INTO agents SELECT id, replace(text, ' identifier', ''), NULL FROM texts
WHERE text IN ('actor identifier', 'adjudicator', 'evidence');
INSERT INTO agents SELECT id, 'specialist', substr(text, 1, instr(text, ' ') - 1) FROM texts
WHERE substr(text, instr(text, ' ')) IN (' detector', ' extractor');

-- A post now keeps its id, and so its reviews, when the columns that describe it change.
-- `kind` is blind, assisted (the model's labels were shown) or settled. Later rows have higher ids.
ALTER TABLE reviews RENAME TO unsigned_reviews;
CREATE TABLE reviews (
    post INTEGER NOT NULL REFERENCES posts, coder TEXT NOT NULL, kind TEXT NOT NULL,
    yes TEXT NOT NULL, leaning TEXT NOT NULL, judged INTEGER NOT NULL REFERENCES texts,
    time TEXT NOT NULL, PRIMARY KEY (post, coder, kind)
);
INSERT INTO reviews
SELECT post, '{DEFAULT_CODER}', 'assisted', yes, leaning, judged, time FROM unsigned_reviews;
DROP TABLE unsigned_reviews;

-- A sample is a random order of all the rows that were labelled when it was drawn, and a sheet has
-- the start of it. `copy` tells apart the rows of one post. `weight` is its relative chance.
CREATE TABLE samples (
    id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, seed INTEGER NOT NULL, time TEXT NOT NULL
);
CREATE TABLE draws (
    sample INTEGER NOT NULL REFERENCES samples, rank INTEGER NOT NULL,
    post INTEGER NOT NULL REFERENCES posts, copy INTEGER NOT NULL, weight REAL NOT NULL,
    PRIMARY KEY (sample, rank)
) WITHOUT ROWID;

-- How many posts an output has with labels, and how many had failed or were still to do.
ALTER TABLE outputs ADD COLUMN labelled INTEGER NOT NULL DEFAULT 0;
ALTER TABLE outputs ADD COLUMN unlabelled INTEGER NOT NULL DEFAULT 0;
UPDATE outputs SET labelled = (SELECT count(DISTINCT post) FROM verdicts WHERE error IS NULL);

-- Has a row for as long as deleted text may be left in free pages or in the write-ahead log.
CREATE TABLE erasures (time TEXT NOT NULL);
INSERT INTO erasures SELECT datetime('now') FROM rows LIMIT 1;

ALTER TABLE calls ADD COLUMN cache_write_tokens INTEGER NOT NULL DEFAULT 0;

-- The key is a digest of the plain text of a post or a passage. The vector is in float16.
CREATE TABLE embeddings (key BLOB PRIMARY KEY, vector BLOB NOT NULL);
-- What was learned about new labels from the run's own posts.
CREATE TABLE calibrations (settings INTEGER PRIMARY KEY REFERENCES settings, json TEXT NOT NULL);
"""

MIGRATIONS = (_FIRST, _SECOND, _THIRD)
FORMAT = len(MIGRATIONS)
