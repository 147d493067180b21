BEGIN TRANSACTION;
CREATE TABLE ptc_history (id TEXT PRIMARY KEY, written_at BIGINT NOT NULL, value TEXT NOT NULL);
INSERT INTO "ptc_history" VALUES('1a2e199df1935b4d2c5a',1799081287491,'{"id":"1a2e199df1935b4d2c5a","session":"failed","user":null,"unixMs":1799081287449,"tool":"run_code","description":null,"program":"store(''n'', [1])","status":"ok","elapsed":{"secs":0,"nanos":25836471},"calls":[],"output":"No output, and no tool was called."}');
INSERT INTO "ptc_history" VALUES('1a2e199df48b91964093',1799081287543,'{"id":"1a2e199df48b91964093","session":"failed","user":null,"unixMs":1799081287496,"tool":"run_code","description":null,"program":"await tools.save({ tag: ''a'' }); null.x","status":"error","elapsed":{"secs":0,"nanos":42652056},"calls":[{"id":"1/1","tool":"save","arguments":"{\"tag\":\"a\"}","isWrite":true,"status":"ok","elapsed":{"secs":0,"nanos":172523}}],"output":"TypeError: cannot read property ''x'' of null\n  at line 1:38: await tools.save({ tag: ''a'' }); null.x\nFinished writes: save({\"tag\":\"a\"})\nSend edits or the mended program with resume: true, and finished calls are reused, not repeated."}');
INSERT INTO "ptc_history" VALUES('1a2e199df7a5151df548',1799081287565,'{"id":"1a2e199df7a5151df548","session":"waiting","user":null,"unixMs":1799081287546,"tool":"save","description":null,"program":null,"status":"ok","elapsed":{"secs":0,"nanos":16237052},"calls":[{"id":"1","tool":"save","arguments":"{\"tag\":\"b\"}","isWrite":true,"status":"ok","elapsed":{"secs":0,"nanos":128400}}],"output":"b"}');
INSERT INTO "ptc_history" VALUES('1a2e199df7a6ec0cef4f',1799081287565,'{"id":"1a2e199df7a6ec0cef4f","session":"waiting","user":null,"unixMs":1799081287546,"tool":"run_code","description":null,"program":"return tools.save({ tag: ''?c'' })","status":"pending","elapsed":{"secs":0,"nanos":16239647},"calls":[{"id":"2/1","tool":"save","arguments":"{\"tag\":\"?c\"}","isWrite":true,"status":"pending","elapsed":{"secs":0,"nanos":0}}],"output":"The program is suspended, with 1 call pending."}');
INSERT INTO "ptc_history" VALUES('1a2e199df7ac70c740a6',1799081287565,'{"id":"1a2e199df7ac70c740a6","session":"waiting","user":null,"unixMs":1799081287546,"tool":"save","description":null,"program":null,"status":"not_started","elapsed":{"secs":0,"nanos":16243143},"calls":[{"id":"3","tool":"save","arguments":"{\"tag\":\"d\"}","isWrite":true,"status":"not_started","elapsed":{"secs":0,"nanos":0},"error":"not started: an earlier call is pending"}],"output":"ABORTED_BEFORE_DISPATCH: not started: an earlier call is pending"}');
INSERT INTO "ptc_history" VALUES('1a2e199df9141c9afb5a',1799081287583,'{"id":"1a2e199df9141c9afb5a","session":"killed","user":null,"unixMs":1799081287569,"tool":"run_code","description":null,"program":"await tools.save({ tag: ''e'', ms: 600000 })","status":null,"aliveUntil":1799081302583,"elapsed":{"secs":0,"nanos":13816742},"calls":[{"id":"step-1/1","tool":"save","arguments":"{\"tag\":\"e\",\"ms\":600000}","isWrite":true,"status":"not_started","elapsed":{"secs":0,"nanos":0}}],"output":""}');
CREATE TABLE ptc_records (
        session TEXT NOT NULL REFERENCES ptc_sessions ON DELETE CASCADE,
        key TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (session, key));
INSERT INTO "ptc_records" VALUES('failed','values/6e','[["n",[1]]]');
INSERT INTO "ptc_records" VALUES('failed','head','{"version":1,"steps":1,"hasStored":true,"failureIsStale":false,"failureIsOutgrown":false,"cutOff":[]}');
INSERT INTO "ptc_records" VALUES('failed','program','"await tools.save({ tag: ''a'' }); null.x"');
INSERT INTO "ptc_records" VALUES('failed','failure','{"ptcJournal":2}
{"sum":"a75a63464375e485","entry":{"step":"1","source":"await tools.save({ tag: ''a'' }); null.x","seed":[8,235,251,32,197,86,98,2,64,154,197,222,164,245,35,131,53,206,242,223,25,157,32,113,34,236,199,238,89,159,140,74],"resumed":false,"clock":[],"effects":[]}}
{"sum":"aa948c1642b3585d","entry":{"call":{"tool":"save","arguments":"{\"tag\":\"a\"}","raw":false}}}
{"sum":"7c57f5e232f8e3df","entry":{"dispatch":0}}
{"sum":"dfea85fcf2e03eba","entry":{"settle":{"call":0,"access":"exclusive","status":"ok","result":{"Ok":"a"}}}}
');
INSERT INTO "ptc_records" VALUES('waiting','head','{"version":1,"steps":0,"hasStored":false,"failureIsStale":false,"failureIsOutgrown":false,"cutOff":[]}');
INSERT INTO "ptc_records" VALUES('waiting','program','"return tools.save({ tag: ''?c'' })"');
INSERT INTO "ptc_records" VALUES('waiting','batch/1a2e199df8aa44723095c28ccb451752','{"id":"1a2e199df8aa44723095c28ccb451752","slots":[{"call":{"id":"1","name":"save","arguments":{"value":{"tag":"b"}},"key":[827696624076334457,3470013618676967542]},"result":{"id":"1","tool":"save","status":"ok","result":{"Ok":"b"},"access":"exclusive"}},{"call":{"id":"2","name":"run_code","arguments":{"value":{"code":"return tools.save({ tag: ''?c'' })"}},"key":[128223987722667190,6458521863257678678]},"result":{"id":"2","tool":"run_code","status":"pending","result":{"Err":{"code":"TOOL_ERROR","message":"The program is suspended, with 1 call pending."}},"access":"exclusive","wait":{"need":"approval"},"suspended":{"pending":[{"id":"2/1","tool":"save","arguments":{"tag":"?c"},"needs":"approval","reason":"?c is large","idempotencyKey":"27f67ba3-f6e8-4985-bc78-403af85a6090"}],"journal":"{\"ptcJournal\":2}\n{\"sum\":\"12974da94db4fa20\",\"entry\":{\"step\":\"2\",\"source\":\"return tools.save({ tag: ''?c'' })\",\"seed\":[180,181,69,172,31,59,14,77,74,112,193,109,77,190,244,148,137,6,163,185,86,23,10,138,39,52,217,120,147,248,165,41],\"resumed\":false,\"clock\":[],\"effects\":[]}}\n{\"sum\":\"4315a83fe37b77fa\",\"entry\":{\"call\":{\"tool\":\"save\",\"arguments\":\"{\\\"tag\\\":\\\"?c\\\"}\",\"raw\":false}}}\n{\"sum\":\"c82f9fa2667e851b\",\"entry\":{\"suspend\":{\"pending\":[[0,\"approval\"]],\"waits\":{\"0\":{\"need\":\"approval\",\"reason\":\"?c is large\"}},\"timers\":[],\"signatures\":{\"save\":\"bd7f932774a8f07b\"}}}}\n","session":"waiting"}}},{"call":{"id":"3","name":"save","arguments":{"value":{"tag":"d"}},"key":[11576076117246858357,7321819758744412677]},"result":null}]}');
INSERT INTO "ptc_records" VALUES('killed','running/ed4aff445a522860332baa4a9f5fa054/4a943069-29e4-4c5e-a21d-462709210902/0000000000','{"ptcJournal":2}
{"sum":"868746d5f09b4be9","entry":{"step":"step-1","source":"await tools.save({ tag: ''e'', ms: 600000 })","seed":[115,177,107,116,162,228,20,128,199,29,238,47,161,44,199,173,94,36,105,168,253,39,214,39,36,36,84,143,151,242,74,185],"resumed":false,"clock":[],"effects":[]}}
{"sum":"2d22be06476574cb","entry":{"call":{"tool":"save","arguments":"{\"tag\":\"e\",\"ms\":600000}","raw":false}}}
{"sum":"6ef9e6de87b058da","entry":{"dispatch":0}}
');
INSERT INTO "ptc_records" VALUES('killed','head','{"version":1,"steps":1,"hasStored":false,"failureIsStale":false,"failureIsOutgrown":false,"cutOff":[]}');
CREATE TABLE ptc_sessions (
        id TEXT PRIMARY KEY,
        holder TEXT NOT NULL DEFAULT '',
        last_claim TEXT NOT NULL DEFAULT 'taken',
        claimed_until BIGINT NOT NULL DEFAULT 0,
        used_at BIGINT NOT NULL,
        is_waiting BIGINT NOT NULL DEFAULT 0,
        bytes BIGINT NOT NULL DEFAULT 0);
INSERT INTO "ptc_sessions" VALUES('failed','d978c825a1c2fcf46dab9ac9551a3112','renewed',0,1799081287542,0,693);
INSERT INTO "ptc_sessions" VALUES('waiting','b242f801e8a5edbaadcb77d9d75c8dac','taken',0,1799081287565,1,1731);
INSERT INTO "ptc_sessions" VALUES('killed','6c988530a657e6c9e94a62fa6ac33177','taken',1799081302583,1799081287583,0,0);
CREATE TABLE ptc_versions (version BIGINT PRIMARY KEY);
INSERT INTO "ptc_versions" VALUES(1);
COMMIT;
