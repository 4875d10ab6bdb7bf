BEGIN TRANSACTION;
CREATE TABLE answers (
    key BLOB PRIMARY KEY, call INTEGER NOT NULL REFERENCES calls, log_odds REAL
) WITHOUT ROWID;
INSERT INTO "answers" VALUES(X'0E9E74D003AA53592E9319870C5C4F18',4,-6.0);
INSERT INTO "answers" VALUES(X'55F84A570EEB3D7DFFA443009BDF1DF7',2,-6.0);
INSERT INTO "answers" VALUES(X'CC6DE65ECADC895B883D9E20FA49FC0C',1,-6.0);
INSERT INTO "answers" VALUES(X'FDE3824A3FB24FE950BCF2A7568BF681',3,-6.0);
CREATE TABLE calls (
    id INTEGER PRIMARY KEY, model INTEGER NOT NULL REFERENCES texts, prompt TEXT NOT NULL,
    reply TEXT NOT NULL, error TEXT, requests INTEGER NOT NULL, input_tokens INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, seconds REAL NOT NULL, cost REAL
);
INSERT INTO "calls" VALUES(1,4,'[2,3]','',NULL,1,0,0,0,4.75909999977375264279e-05,0.0);
INSERT INTO "calls" VALUES(2,4,'[6,3]','',NULL,1,0,0,0,4.87629999952332582324e-05,0.0);
INSERT INTO "calls" VALUES(3,4,'[7,3]','',NULL,1,0,0,0,2.79610000006869086064e-05,0.0);
INSERT INTO "calls" VALUES(4,4,'[8,3]','',NULL,1,0,0,0,1.82070000391831854358e-05,0.0);
CREATE TABLE jobs (request TEXT PRIMARY KEY, job TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE outputs (digest BLOB PRIMARY KEY) WITHOUT ROWID;
INSERT INTO "outputs" VALUES(X'1B9143098430B898EE1704EB9AA8C713B7E41723A4C21FBE9FB950D3B2DFAF9F');
CREATE TABLE posts (
    id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, text TEXT NOT NULL,
    country TEXT, account TEXT, kind TEXT, language TEXT
);
INSERT INTO "posts" VALUES(1,X'871F8ED776D06A5DDAC2D96E04D7FD95','Washington has started more wars than anyone alive, yet it dares to lecture China on peace. These smears are pure hypocrisy, and nobody believes them any more.','China',NULL,NULL,NULL);
INSERT INTO "posts" VALUES(2,X'8B42C7E635A37DBB9E5A6FFE5C968B83','Llegó hoy el segundo avión con vacunas y material médico donado por China. Seguiremos cooperando con nuestros amigos para construir un futuro compartido.','China',NULL,NULL,NULL);
INSERT INTO "posts" VALUES(3,X'AB4AAABCC92C832699A540E24A06A4B0','Good morning! Autumn has reached the lakes of Jiuzhaigou, where the forests turn gold and the water stays turquoise. #AmazingChina','China',NULL,NULL,NULL);
CREATE TABLE rows (
    position INTEGER PRIMARY KEY, id TEXT NOT NULL, post INTEGER NOT NULL REFERENCES posts,
    skipped TEXT, account TEXT, time TEXT, link TEXT,
    columns INTEGER NOT NULL REFERENCES texts, cells TEXT NOT NULL
);
INSERT INTO "rows" VALUES(1,'invented-01',1,NULL,NULL,NULL,NULL,1,'["China","Tweet"]');
INSERT INTO "rows" VALUES(2,'invented-02',2,NULL,NULL,NULL,NULL,1,'["China","Tweet"]');
INSERT INTO "rows" VALUES(3,'invented-03',3,NULL,NULL,NULL,NULL,1,'["China","Tweet"]');
CREATE TABLE settings (
    id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, json TEXT NOT NULL,
    codebook INTEGER NOT NULL REFERENCES texts, used INTEGER NOT NULL, started TEXT NOT NULL
);
INSERT INTO "settings" VALUES(1,X'1652A43B349D06589C6AD1268341093B','{"version":"0.1.0","effort":"thorough","fitted":"eefc751adc70b32e","screener":true,"codebook":"Small, version 1","models":{"detector":{"name":"scripted","identity":"scripted","calibration":"probes"},"extractor":{"name":"scripted","identity":"scripted","calibration":"probes"},"adjudicator":{"name":"scripted","identity":"scripted","calibration":"probes"}},"inputs":["posts.csv"]}',5,1,'2027-01-04 11:51:49');
CREATE TABLE texts (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, text TEXT NOT NULL);
INSERT INTO "texts" VALUES(1,X'0254D311239944568292FEA29CD556C3','["country","tweet_type"]');
INSERT INTO "texts" VALUES(2,X'B4292A2238A5D5E38394BDAB2CA17F61','Post by China: "The office is closed."');
INSERT INTO "texts" VALUES(3,X'E0103A3AB9D9ACB15F49951E53528CA2','Criticizes the US or the West');
INSERT INTO "texts" VALUES(4,X'C99843BD227ACCA11B78768555F78134','scripted');
INSERT INTO "texts" VALUES(5,X'EE79A897EB2556695854E85E511A83FC','{"format":1,"name":"Small","version":"1","actors":[{"id":"CH","name":"China","aliases":[],"regions":[],"stems":[],"official":null}],"groups":[],"techniques":[],"narratives":[{"id":"CH1","name":"The West is immoral, hostile and decadent","description":"Casts the West, and most often the US, as immoral or hostile, and China as the wronged party.","questions":["Criticizes the US or the West"],"actor":"CH"}],"retired":[],"demonstrations":[],"probes":[{"actor":"CH","text":"The office is closed.","labels":[]}]}');
INSERT INTO "texts" VALUES(6,X'7161493DE0701F589AA7974EFC1D847D','Post by China: "Washington has started more wars than anyone alive, yet it dares to lecture China on peace. These smears are pure hypocrisy, and nobody believes them any more."');
INSERT INTO "texts" VALUES(7,X'74F3EB2BA171D7263087716245D42071','Post by China: "Llegó hoy el segundo avión con vacunas y material médico donado por China. Seguiremos cooperando con nuestros amigos para construir un futuro compartido."');
INSERT INTO "texts" VALUES(8,X'69B246628F9DD0BA657D37CC2B6380F0','Post by China: "Good morning! Autumn has reached the lakes of Jiuzhaigou, where the forests turn gold and the water stays turquoise. Amazing China"');
INSERT INTO "texts" VALUES(9,X'06A8D260C0BD5FCD7145B364F49A8F09','actor identifier');
INSERT INTO "texts" VALUES(10,X'53B2A9E4B7A228F562CAC8155F4F3D72','CH, as the input says');
INSERT INTO "texts" VALUES(11,X'46B4009CB62F92F7749DC0F4BF70CC4E','CH1');
INSERT INTO "texts" VALUES(12,X'6F5F46632EA5B7F63EECD400152E6B8E','encoder');
INSERT INTO "texts" VALUES(13,X'EC5806AC0903AEBB6308A8E2D5CB8E7A','n-grams');
INSERT INTO "texts" VALUES(14,X'E9702E20CE1D4BD0A7CEA76F7B39774B','screener');
INSERT INTO "texts" VALUES(15,X'DBA98FE43371854CA269575176FD673C','read the post');
INSERT INTO "texts" VALUES(16,X'86A863482A8DF5C3BCE21BA4BE4AF05B','CH1 extractor');
INSERT INTO "texts" VALUES(17,X'F818A6DBA25D9C77921689021CA3FD7D','asked: effort is thorough');
INSERT INTO "texts" VALUES(18,X'E3AA4E5A21D1F65363AF2AAB58282482','adjudicator');
INSERT INTO "texts" VALUES(19,X'CFDE1DE68E80A7BAE52F7876B084AB78','weighed the signals');
CREATE TABLE verdicts (
    settings INTEGER NOT NULL REFERENCES settings, post INTEGER NOT NULL REFERENCES posts,
    error TEXT, verdict TEXT, trace TEXT NOT NULL, UNIQUE (settings, post)
);
INSERT INTO "verdicts" VALUES(1,1,NULL,'{"actor":"CH","actor_source":"column","language":"en","language_measured":true,"propaganda":null,"groups":[],"techniques":[],"narratives":["CH1"],"leaning":[],"probabilities":{"CH1":0.8823},"evidence":[["CH1",92,124]],"asked":1}','[[9,10],[14,15,null,[[11,12,3.787,2.691],[11,13,-0.375,-0.473]],[]],[16,17,null,[[11,3,-6.0,-0.204]],[2]],[18,19]]');
INSERT INTO "verdicts" VALUES(1,2,NULL,'{"actor":"CH","actor_source":"column","language":"es","language_measured":true,"propaganda":null,"groups":[],"techniques":[],"narratives":[],"leaning":[],"probabilities":{"CH1":0.0004},"evidence":[],"asked":1}','[[9,10],[14,15,null,[[11,12,-6.087,-5.106],[11,13,-4.592,-2.426]],[]],[16,17,null,[[11,3,-6.0,-0.204]],[3]],[18,19]]');
INSERT INTO "verdicts" VALUES(1,3,NULL,'{"actor":"CH","actor_source":"column","language":"en","language_measured":true,"propaganda":null,"groups":[],"techniques":[],"narratives":[],"leaning":[],"probabilities":{"CH1":0.0007},"evidence":[],"asked":1}','[[9,10],[14,15,null,[[11,12,-6.833,-5.695],[11,13,-2.271,-1.351]],[]],[16,17,null,[[11,3,-6.0,-0.204]],[4]],[18,19]]');
CREATE INDEX rows_by_post ON rows (post) WHERE skipped IS NULL;
CREATE VIEW signals AS
SELECT v.settings, v.post,
    (SELECT text FROM texts WHERE id = json_extract(step.value, '$[0]')) AS agent,
    (SELECT text FROM texts WHERE id = json_extract(signal.value, '$[0]')) AS label,
    (SELECT text FROM texts WHERE id = json_extract(signal.value, '$[1]')) AS source,
    json_extract(signal.value, '$[2]') AS log_odds, json_extract(signal.value, '$[3]') AS weight
FROM verdicts v, json_each(v.trace) step, json_each(step.value, '$[3]') signal;
COMMIT;
PRAGMA application_id = 1146113100;
PRAGMA user_version = 1;
