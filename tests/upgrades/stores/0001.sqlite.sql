BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE answers (
	trigger_id VARCHAR NOT NULL, 
	write_id VARCHAR NOT NULL, 
	PRIMARY KEY (trigger_id, write_id)
);
INSERT INTO "answers" VALUES('http:default:first','wnazn5gaautmzgyi');
INSERT INTO "answers" VALUES('discord:default:1586286375248855040','wed25tdzx7lbkqac');
CREATE TABLE assignments (
	id VARCHAR NOT NULL, 
	ticket_id VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	state VARCHAR NOT NULL, 
	ending VARCHAR, 
	agent VARCHAR, 
	sender VARCHAR, 
	host VARCHAR, 
	session_id VARCHAR, 
	inputs TEXT NOT NULL, 
	report TEXT, 
	status_address TEXT, 
	status_message_id VARCHAR, 
	input_tokens BIGINT NOT NULL, 
	output_tokens BIGINT NOT NULL, 
	cost_usd FLOAT, 
	started_at DATETIME, 
	ended_at DATETIME, 
	PRIMARY KEY (id)
);
INSERT INTO "assignments" VALUES('twx6n4fp6bsyg/1','twx6n4fp6bsyg',1,'ended','finished','main','http:default:operator','machine-da3969',NULL,'["http:default:first"]','{"kind":"ready","text":"1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n21\n22\n23\n24\n25\n26\n27\n28\n29\n30\n31\n32\n33\n34\n35\n36\n37\n38\n39\n40\n41\n42\n43\n44\n45\n46\n47\n48\n49\n50\n51\n52\n53\n54\n55\n56\n57\n58\n59\n60\n61\n62\n63\n64\n65\n66\n67\n68\n69\n70\n71\n72\n73\n74\n75\n76\n77\n78\n79\n80\n81\n82\n83\n84\n85\n86\n87\n88\n89\n90\n91\n92\n93\n94\n95\n96\n97\n98\n99\n100\n101\n102\n103\n104\n105\n106\n107\n108\n109\n110\n111\n112\n113\n114\n115\n116\n117\n118\n119\n120\n121\n122\n123\n124\n125\n126\n127\n128\n129\n130\n131\n132\n133\n134\n135\n136\n137\n138\n139\n140\n141\n142\n143\n144\n145\n146\n147\n148\n149\n150\n151\n152\n153\n154\n155\n156\n157\n158\n159\n160\n161\n162\n163\n164\n165\n166\n167\n168\n169\n170\n171\n172\n173\n174\n175\n176\n177\n178\n179\n180\n181\n182\n183\n184\n185\n186\n187\n188\n189\n190\n191\n192\n193\n194\n195\n196\n197\n198\n199\n200\n201\n202\n203\n204\n205\n206\n207\n208\n209\n210\n211\n212\n213\n214\n215\n216\n217\n218\n219\n220\n221\n222\n223\n224\n225\n226\n227\n228\n229\n230\n231\n232\n233\n234\n235\n236\n237\n238\n239\n240\n241\n242\n243\n244\n245\n246\n247\n248\n249\n250\n251\n252\n253\n254\n255\n256\n257\n258\n259\n260\n261\n262\n263\n264\n265\n266\n267\n268\n269\n270\n271\n272\n273\n274\n275\n276\n277…","body":"25a0e3a3062457ee33d54d511253872b","unread":false}',NULL,NULL,0,0,NULL,'2026-12-26 07:35:43.130157','2026-12-26 07:35:43.144130');
INSERT INTO "assignments" VALUES('tala62l4ii46r/1','tala62l4ii46r',1,'ended','finished','main','discord:default:1586286356248657923','machine-da3969',NULL,'["discord:default:1586286375248855040"]','{"kind":"failed","text":"The command exited with status 1.\n\n你好","unread":false}',NULL,NULL,0,0,NULL,'2026-12-26 07:35:44.112171','2026-12-26 07:35:44.159669');
CREATE TABLE bindings (
	thread VARCHAR NOT NULL, 
	source VARCHAR NOT NULL, 
	ticket_id VARCHAR NOT NULL, 
	expires_at DATETIME, 
	body TEXT NOT NULL, 
	PRIMARY KEY (thread)
);
INSERT INTO "bindings" VALUES('discord:default:1586286375248855040','discord:default','tala62l4ii46r','2026-12-27 07:35:43.969591','{"id":"bdz3khwnkuztw","accountId":"default","channelId":"1586286356248657925","threadId":"1586286375248855040","address":{"thread":"discord:default:1586286375248855040","channel":"1586286375248855040","persona":true,"extra":{"place":"thread","guild":"1586286356244463616","parent":"1586286356248657925"}},"ticketId":"tala62l4ii46r","targetKind":"subagent","targetSessionKey":"agent:main:subagent:tala62l4ii46r","agentId":"main","label":"main","webhookId":"1586286376620392448","boundBy":"1586286356248657923","boundAt":"2026-12-26T07:35:43.969591Z","expiresAt":"2026-12-27T07:35:43.969591Z","idleHours":0.0}');
CREATE TABLE blobs (
	id VARCHAR NOT NULL, 
	ticket_id VARCHAR NOT NULL, 
	created_at DATETIME NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "blobs" VALUES('25a0e3a3062457ee33d54d511253872b','twx6n4fp6bsyg','2026-12-26 07:35:43.141557',X'310A320A330A340A350A360A370A380A390A31300A31310A31320A31330A31340A31350A31360A31370A31380A31390A32300A32310A32320A32330A32340A32350A32360A32370A32380A32390A33300A33310A33320A33330A33340A33350A33360A33370A33380A33390A34300A34310A34320A34330A34340A34350A34360A34370A34380A34390A35300A35310A35320A35330A35340A35350A35360A35370A35380A35390A36300A36310A36320A36330A36340A36350A36360A36370A36380A36390A37300A37310A37320A37330A37340A37350A37360A37370A37380A37390A38300A38310A38320A38330A38340A38350A38360A38370A38380A38390A39300A39310A39320A39330A39340A39350A39360A39370A39380A39390A3130300A3130310A3130320A3130330A3130340A3130350A3130360A3130370A3130380A3130390A3131300A3131310A3131320A3131330A3131340A3131350A3131360A3131370A3131380A3131390A3132300A3132310A3132320A3132330A3132340A3132350A3132360A3132370A3132380A3132390A3133300A3133310A3133320A3133330A3133340A3133350A3133360A3133370A3133380A3133390A3134300A3134310A3134320A3134330A3134340A3134350A3134360A3134370A3134380A3134390A3135300A3135310A3135320A3135330A3135340A3135350A3135360A3135370A3135380A3135390A3136300A3136310A3136320A3136330A3136340A3136350A3136360A3136370A3136380A3136390A3137300A3137310A3137320A3137330A3137340A3137350A3137360A3137370A3137380A3137390A3138300A3138310A3138320A3138330A3138340A3138350A3138360A3138370A3138380A3138390A3139300A3139310A3139320A3139330A3139340A3139350A3139360A3139370A3139380A3139390A3230300A3230310A3230320A3230330A3230340A3230350A3230360A3230370A3230380A3230390A3231300A3231310A3231320A3231330A3231340A3231350A3231360A3231370A3231380A3231390A3232300A3232310A3232320A3232330A3232340A3232350A3232360A3232370A3232380A3232390A3233300A3233310A3233320A3233330A3233340A3233350A3233360A3233370A3233380A3233390A3234300A3234310A3234320A3234330A3234340A3234350A3234360A3234370A3234380A3234390A3235300A3235310A3235320A3235330A3235340A3235350A3235360A3235370A3235380A3235390A3236300A3236310A3236320A3236330A3236340A3236350A3236360A3236370A3236380A3236390A3237300A3237310A3237320A3237330A3237340A3237350A3237360A3237370A3237380A3237390A3238300A3238310A3238320A3238330A3238340A3238350A3238360A3238370A3238380A3238390A3239300A3239310A3239320A3239330A3239340A3239350A3239360A3239370A3239380A3239390A3330300A3330310A3330320A3330330A3330340A3330350A3330360A3330370A3330380A3330390A3331300A3331310A3331320A3331330A3331340A3331350A3331360A3331370A3331380A3331390A3332300A3332310A3332320A3332330A3332340A3332350A3332360A3332370A3332380A3332390A3333300A3333310A3333320A3333330A3333340A3333350A3333360A3333370A3333380A3333390A3334300A3334310A3334320A3334330A3334340A3334350A3334360A3334370A3334380A3334390A3335300A3335310A3335320A3335330A3335340A3335350A3335360A3335370A3335380A3335390A3336300A3336310A3336320A3336330A3336340A3336350A3336360A3336370A3336380A3336390A3337300A3337310A3337320A3337330A3337340A3337350A3337360A3337370A3337380A3337390A3338300A3338310A3338320A3338330A3338340A3338350A3338360A3338370A3338380A3338390A3339300A3339310A3339320A3339330A3339340A3339350A3339360A3339370A3339380A3339390A343030');
CREATE TABLE decisions (
	id VARCHAR NOT NULL, 
	trigger_id VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	ticket_id VARCHAR, 
	would_accept BOOLEAN NOT NULL, 
	at DATETIME NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "decisions" VALUES('dzpos5ji6yp4n','http:default:first','accept','twx6n4fp6bsyg',0,'2026-12-26 07:35:43.010968','{"id":"dzpos5ji6yp4n","kind":"accept","thread":"http:default:saved","triggerId":"http:default:first","policyVersion":"kpjena3jrw","reason":{"key":"accepted_explicit","params":{}},"at":"2026-12-26T07:35:43.010968Z","ticketId":"twx6n4fp6bsyg","matchedRules":[],"wouldAccept":false}');
INSERT INTO "decisions" VALUES('dhbvose5s6hoy','discord:default:1586286375248855040','accept','tala62l4ii46r',0,'2026-12-26 07:35:43.720247','{"id":"dhbvose5s6hoy","kind":"accept","thread":"discord:default:1586286375248855040","triggerId":"discord:default:1586286375248855040","policyVersion":"kpjena3jrw","reason":{"key":"accepted_explicit","params":{}},"at":"2026-12-26T07:35:43.720247Z","ticketId":"tala62l4ii46r","matchedRules":[],"wouldAccept":false}');
CREATE TABLE dispositions (
	id VARCHAR NOT NULL, 
	trigger_id VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	reason VARCHAR NOT NULL, 
	ticket_id VARCHAR, 
	at DATETIME NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "dispositions" VALUES('bwts46hyjh2zdlsa62nk','http:default:first','evaluated','accepted_explicit','twx6n4fp6bsyg','2026-12-26 07:35:43.010968','{"id":"bwts46hyjh2zdlsa62nk","triggerId":"http:default:first","thread":"http:default:saved","kind":"evaluated","reason":{"key":"accepted_explicit","params":{}},"at":"2026-12-26T07:35:43.010968Z","standing":{"policyVersion":"kpjena3jrw","listed":true,"strength":"explicit","reason":{"key":"gate_listed_addressed","params":{}},"agent":"main","routed":false,"agents":["main"],"guests":"wake"},"ticketId":"twx6n4fp6bsyg","decisionId":"dzpos5ji6yp4n"}');
INSERT INTO "dispositions" VALUES('pgfkih72fq3vtq234s5t','discord:default:1586286375244660736','filtered','gate_unlisted_addressed_ignored',NULL,'2026-12-26 07:35:43.692442','{"id":"pgfkih72fq3vtq234s5t","triggerId":"discord:default:1586286375244660736","thread":"discord:default:1586286375244660736","kind":"filtered","reason":{"key":"gate_unlisted_addressed_ignored","params":{"key":"channels.discord","id":"1586286356248657924"}},"at":"2026-12-26T07:35:43.692442Z","standing":{"policyVersion":"kpjena3jrw","listed":false,"reason":{"key":"gate_unlisted_addressed_ignored","params":{"key":"channels.discord","id":"1586286356248657924"}},"agent":"main","routed":false,"agents":["main"],"guests":"wake"}}');
INSERT INTO "dispositions" VALUES('5q2vzn77aitv2rnp5o5y','discord:default:1586286375248855040','evaluated','accepted_explicit','tala62l4ii46r','2026-12-26 07:35:43.720247','{"id":"5q2vzn77aitv2rnp5o5y","triggerId":"discord:default:1586286375248855040","thread":"discord:default:1586286375248855040","kind":"evaluated","reason":{"key":"accepted_explicit","params":{}},"at":"2026-12-26T07:35:43.720247Z","standing":{"policyVersion":"kpjena3jrw","listed":true,"strength":"explicit","reason":{"key":"gate_listed_addressed","params":{}},"agent":"main","routed":false,"agents":["main"],"guests":"wake"},"ticketId":"tala62l4ii46r","decisionId":"dhbvose5s6hoy"}');
CREATE TABLE leases (
	source VARCHAR NOT NULL, 
	holder VARCHAR NOT NULL, 
	expires_at DATETIME NOT NULL, 
	up BOOLEAN NOT NULL, 
	detail TEXT NOT NULL, 
	changed_at DATETIME NOT NULL, 
	PRIMARY KEY (source)
);
INSERT INTO "leases" VALUES('discord:default','machine/d5e00619-908a-4ffe-9f3d-c4c53e128dd8/4026531836/6678/55a0d34a','2026-12-26 07:35:44.300747',0,'The gateway has stopped.','2026-12-26 07:35:44.300747');
CREATE TABLE notes (
	source VARCHAR NOT NULL, 
	"key" VARCHAR NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (source, "key")
);
INSERT INTO "notes" VALUES('discord:default','host:backoff','{"failures":0}');
CREATE TABLE places (
	place VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	PRIMARY KEY (place)
);
INSERT INTO "places" VALUES('http:default:api',1);
CREATE TABLE policies (
	seq INTEGER NOT NULL, 
	version VARCHAR NOT NULL, 
	origin VARCHAR NOT NULL, 
	applied_at DATETIME NOT NULL, 
	announced BOOLEAN NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (seq)
);
INSERT INTO "policies" VALUES(1,'kpjena3jrw','config','2026-12-26 07:35:40.931672',1,'{"acceptMode":"observe","rules":[],"agents":[{"id":"main","allowAgents":[]}],"sources":{"http:default":{"allowFrom":["operator"],"allowBots":[],"admission":{"listedUnaddressed":"inferred","unlistedAddressed":"ignore","unlistedUnaddressed":"ignore"},"routes":[]},"discord:default":{"allowFrom":["1586286356248657923"],"allowBots":[],"admission":{"listedUnaddressed":"inferred","unlistedAddressed":"ignore","unlistedUnaddressed":"ignore"},"routes":[]}}}');
CREATE TABLE positions (
	source VARCHAR NOT NULL, 
	stream VARCHAR NOT NULL, 
	position BIGINT NOT NULL, 
	PRIMARY KEY (source, stream)
);
INSERT INTO "positions" VALUES('discord:default','start',1586286367770411008);
INSERT INTO "positions" VALUES('discord:default','1586286356248657925',1586286375248855040);
CREATE TABLE posts (
	"key" VARCHAR NOT NULL, 
	write_id VARCHAR NOT NULL, 
	source VARCHAR NOT NULL, 
	lane VARCHAR NOT NULL, 
	thread VARCHAR NOT NULL, 
	ticket_id VARCHAR, 
	message_id VARCHAR, 
	begun_at DATETIME NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "posts" VALUES('xnevcj3dme33yckdhgzszhn5','wnazn5gaautmzgyi','http:default','http:default:saved','http:default:saved','twx6n4fp6bsyg','xnevcj3dme33yckdhgzszhn5','2026-12-26 07:35:43.235323');
INSERT INTO "posts" VALUES('ryo5dwx7rl2prfmvftu76yhu','w7hyck457qyxhmvg','discord:default','discord:default:1586286375248855040','discord:default:1586286375248855040','tala62l4ii46r','1586286377283092480','2026-12-26 07:35:44.118159');
INSERT INTO "posts" VALUES('3xcsqyreq244cxv5djjgrfl3','wed25tdzx7lbkqac','discord:default','discord:default:1586286375248855040','discord:default:1586286375248855040','tala62l4ii46r','1586286377740271616','2026-12-26 07:35:44.227087');
CREATE TABLE pruned (
	digest VARCHAR NOT NULL, 
	pruned_at DATETIME NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "pruned" VALUES('iatzzmsr7xtwud4qz5vgiwt7','2026-12-26 07:35:42.959997');
CREATE TABLE subscriptions (
	thread VARCHAR NOT NULL, 
	ticket_id VARCHAR NOT NULL, 
	source VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	PRIMARY KEY (thread, ticket_id)
);
INSERT INTO "subscriptions" VALUES('http:default:saved','twx6n4fp6bsyg','http:default','origin');
INSERT INTO "subscriptions" VALUES('discord:default:1586286375248855040','tala62l4ii46r','discord:default','origin');
CREATE TABLE threads (
	"key" VARCHAR NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "threads" VALUES('http:default:saved','{"revision":1,"subscriptions":[{"ticket":{"id":"twx6n4fp6bsyg","revision":0,"label":"seq 400","agent":"main","sessionKey":"agent:main:subagent:twx6n4fp6bsyg","sender":"http:default:operator","phase":"starting","mode":"run","place":"http:default:api","revoked":false},"kind":"origin"}],"decisions":[{"id":"dzpos5ji6yp4n","kind":"accept","thread":"http:default:saved","triggerId":"http:default:first","policyVersion":"kpjena3jrw","reason":{"key":"accepted_explicit","params":{}},"at":"2026-12-26T07:35:43.010968Z","ticketId":"twx6n4fp6bsyg","matchedRules":[],"wouldAccept":false}],"shelved":[],"activeAt":"2026-12-26T07:35:43.010968Z"}');
INSERT INTO "threads" VALUES('discord:default:1586286375248855040','{"revision":2,"subscriptions":[{"ticket":{"id":"tala62l4ii46r","revision":1,"label":"echo 你好; exit 1","agent":"main","sessionKey":"agent:main:subagent:tala62l4ii46r","sender":"discord:default:1586286356248657923","phase":"starting","mode":"session","place":"discord:default:1586286356248657925","revoked":false},"kind":"origin"}],"binding":{"id":"bdz3khwnkuztw","accountId":"default","channelId":"1586286356248657925","threadId":"1586286375248855040","address":{"thread":"discord:default:1586286375248855040","channel":"1586286375248855040","persona":true,"extra":{"place":"thread","guild":"1586286356244463616","parent":"1586286356248657925"}},"ticketId":"tala62l4ii46r","targetKind":"subagent","targetSessionKey":"agent:main:subagent:tala62l4ii46r","agentId":"main","label":"main","webhookId":"1586286376620392448","boundBy":"1586286356248657923","boundAt":"2026-12-26T07:35:43.969591Z","expiresAt":"2026-12-27T07:35:43.969591Z","idleHours":0.0},"decisions":[{"id":"dhbvose5s6hoy","kind":"accept","thread":"discord:default:1586286375248855040","triggerId":"discord:default:1586286375248855040","policyVersion":"kpjena3jrw","reason":{"key":"accepted_explicit","params":{}},"at":"2026-12-26T07:35:43.720247Z","ticketId":"tala62l4ii46r","matchedRules":[],"wouldAccept":false}],"shelved":[],"activeAt":"2026-12-26T07:35:43.993515Z"}');
CREATE TABLE tickets (
	id VARCHAR NOT NULL, 
	revision INTEGER NOT NULL, 
	place VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	label VARCHAR NOT NULL, 
	agent VARCHAR NOT NULL, 
	sender VARCHAR NOT NULL, 
	phase VARCHAR NOT NULL, 
	attention BOOLEAN NOT NULL, 
	failed BOOLEAN NOT NULL, 
	parent_id VARCHAR, 
	closed BOOLEAN NOT NULL, 
	created_at DATETIME NOT NULL, 
	changed_at DATETIME NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "tickets" VALUES('twx6n4fp6bsyg',6,'http:default:api',2,'seq 400','main','http:default:operator','ended',0,0,NULL,1,'2026-12-26 07:35:43.010968','2026-12-26 07:35:43.151066','{"id":"twx6n4fp6bsyg","revision":6,"label":"seq 400","agent":{"id":"main","executor":"command","persona":{"label":"main"},"rerun":false},"terms":{"cleanupAfterHours":0.0001,"idleEndHours":336.0,"maxChildren":5,"maxSpawnDepth":1,"heartbeatSeconds":30.0,"hostPatienceSeconds":600.0,"historyEvents":800,"hooks":[]},"mandate":{"policyVersion":"kpjena3jrw","scope":"seq 400","strength":"explicit","matchedRules":[],"sender":{"id":"operator","name":"operator","kind":"person","roles":[]},"source":"http:default","via":"HTTP API","triggerId":"http:default:first","addressed":true,"places":["saved","api"],"grantedAt":"2026-12-26T07:35:43.010968Z"},"mandateStanding":"valid","checkedPolicy":"kpjena3jrw","decisions":["dzpos5ji6yp4n"],"request":{"id":"http:default:first","kind":"message","threads":["http:default:saved"],"places":["saved","api"],"actor":{"id":"operator","name":"operator","kind":"person","roles":[]},"text":"seq 400","at":"2026-12-26T07:35:42.980493Z","via":"HTTP API","replyTo":{"thread":"http:default:saved","channel":"saved","persona":false,"extra":{}},"messageId":"first","addressed":true,"aimedElsewhere":false,"direct":false,"public":false,"onlyAReply":false,"context":[],"attachments":[],"closes":false,"routine":false,"heldUntil":"2026-12-27T07:35:42.980493Z","clipped":false,"hasFiles":false},"mode":"run","threadWanted":"no","bindingTerms":{"enabled":true,"ttlHours":24.0,"idleHours":0.0,"spawnSubagentSessions":false},"phase":"ended","createdAt":"2026-12-26T07:35:43.010968Z","changedAt":"2026-12-26T07:35:43.151066Z","rested":"ended","cleaned":true,"inputs":[],"running":[],"retryable":[],"seen":["http:default:first"],"assignments":1,"lastRun":1,"cutOffs":0,"misfires":0,"handedOverAt":0,"botTurns":0,"hostGone":false,"lastReport":{"kind":"ready","text":"1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n21\n22\n23\n24\n25\n26\n27\n28\n29\n30\n31\n32\n33\n34\n35\n36\n37\n38\n39\n40\n41\n42\n43\n44\n45\n46\n47\n48\n49\n50\n51\n52\n53\n54\n55\n56\n57\n58\n59\n60\n61\n62\n63\n64\n65\n66\n67\n68\n69\n70\n71\n72\n73\n74\n75\n76\n77\n78\n79\n80\n81\n82\n83\n84\n85\n86\n87\n88\n89\n90\n91\n92\n93\n94\n95\n96\n97\n98\n99\n100\n101\n102\n103\n104\n105\n106\n107\n108\n109\n110\n111\n112\n113\n114\n115\n116\n117\n118\n119\n120\n121\n122\n123\n124\n125\n126\n127\n128\n129\n130\n131\n132\n133\n134\n135\n136\n137\n138\n139\n140\n141\n142\n143\n144\n145\n146\n147\n148\n149\n150\n151\n152\n153\n154\n155\n156\n157\n158\n159\n160\n161\n162\n163\n164\n165\n166\n167\n168\n169\n170\n171\n172\n173\n174\n175\n176\n177\n178\n179\n180\n181\n182\n183\n184\n185\n186\n187\n188\n189\n190\n191\n192\n193\n194\n195\n196\n197\n198\n199\n200\n201\n202\n203\n204\n205\n206\n207\n208\n209\n210\n211\n212\n213\n214\n215\n216\n217\n218\n219\n220\n221\n222\n223\n224\n225\n226\n227\n228\n229\n230\n231\n232\n233\n234\n235\n236\n237\n238\n239\n240\n241\n242\n243\n244\n245\n246\n247\n248\n249\n250\n251\n252\n253\n254\n255\n256\n257\n258\n259\n260\n261\n262\n263\n264\n265\n266\n267\n268\n269\n270\n271\n272\n273\n274\n275\n276\n277…","body":"25a0e3a3062457ee33d54d511253872b","unread":false},"subscriptions":{"http:default:saved":"origin"},"awaited":[],"children":[],"parentTold":false,"writes":1,"endings":1}');
INSERT INTO "tickets" VALUES('tala62l4ii46r',7,'discord:default:1586286356248657925',1,'echo 你好; exit 1','main','discord:default:1586286356248657923','blocked',0,0,NULL,0,'2026-12-26 07:35:43.720247','2026-12-26 07:35:44.177240','{"id":"tala62l4ii46r","revision":7,"label":"echo 你好; exit 1","agent":{"id":"main","executor":"command","persona":{"label":"main"},"rerun":false},"terms":{"cleanupAfterHours":0.0001,"idleEndHours":336.0,"maxChildren":5,"maxSpawnDepth":1,"heartbeatSeconds":30.0,"hostPatienceSeconds":600.0,"historyEvents":800,"hooks":[]},"mandate":{"policyVersion":"kpjena3jrw","scope":"echo 你好; exit 1","strength":"explicit","matchedRules":[],"sender":{"id":"1586286356248657923","name":"alice","kind":"person","roles":["role:1586286356244463616"]},"source":"discord:default","via":"live event","triggerId":"discord:default:1586286375248855040","addressed":true,"places":["1586286356248657925"],"grantedAt":"2026-12-26T07:35:43.720247Z"},"mandateStanding":"valid","checkedPolicy":"kpjena3jrw","decisions":["dhbvose5s6hoy"],"request":{"id":"discord:default:1586286375248855040","kind":"message","threads":["discord:default:1586286375248855040","discord:default:1586286356248657925"],"places":["1586286356248657925"],"actor":{"id":"1586286356248657923","name":"alice","kind":"person","roles":["role:1586286356244463616"]},"text":"echo 你好; exit 1","at":"2026-12-26T07:35:43.635000Z","via":"live event","replyTo":{"thread":"discord:default:1586286375248855040","channel":"1586286356248657925","message":"1586286375248855040","persona":false,"extra":{"place":"text","guild":"1586286356244463616"}},"messageId":"1586286375248855040","link":"https://discord.com/channels/1586286356244463616/1586286356248657925/1586286375248855040","addressed":true,"aimedElsewhere":false,"direct":false,"public":false,"onlyAReply":false,"context":[],"attachments":[],"closes":false,"routine":false,"clipped":false,"hasFiles":false},"mode":"session","threadWanted":"if_possible","bindingTerms":{"enabled":true,"ttlHours":24.0,"idleHours":0.0,"spawnSubagentSessions":true},"phase":"blocked","createdAt":"2026-12-26T07:35:43.720247Z","changedAt":"2026-12-26T07:35:44.177240Z","rested":"blocked","cleaned":false,"inputs":[],"running":[],"retryable":[{"id":"discord:default:1586286375248855040","kind":"trigger","trigger":{"id":"discord:default:1586286375248855040","kind":"message","threads":["discord:default:1586286375248855040","discord:default:1586286356248657925"],"places":["1586286356248657925"],"actor":{"id":"1586286356248657923","name":"alice","kind":"person","roles":["role:1586286356244463616"]},"text":"echo 你好; exit 1","at":"2026-12-26T07:35:43.635000Z","via":"live event","replyTo":{"thread":"discord:default:1586286375248855040","channel":"1586286356248657925","message":"1586286375248855040","persona":false,"extra":{"place":"text","guild":"1586286356244463616"}},"messageId":"1586286375248855040","link":"https://discord.com/channels/1586286356244463616/1586286356248657925/1586286375248855040","addressed":true,"aimedElsewhere":false,"direct":false,"public":false,"onlyAReply":false,"context":[],"attachments":[],"closes":false,"routine":false,"clipped":false,"hasFiles":false},"authority":true,"wakes":true,"unread":false,"followed":false}],"seen":["discord:default:1586286375248855040"],"assignments":1,"lastRun":1,"cutOffs":0,"misfires":0,"handedOverAt":0,"botTurns":0,"host":"machine-da3969","hostGone":false,"lastReport":{"kind":"failed","text":"The command exited with status 1.\n\n你好","unread":false},"subscriptions":{"discord:default:1586286375248855040":"origin"},"awaited":[],"binding":{"id":"bdz3khwnkuztw","accountId":"default","channelId":"1586286356248657925","threadId":"1586286375248855040","address":{"thread":"discord:default:1586286375248855040","channel":"1586286375248855040","persona":true,"extra":{"place":"thread","guild":"1586286356244463616","parent":"1586286356248657925"}},"ticketId":"tala62l4ii46r","targetKind":"subagent","targetSessionKey":"agent:main:subagent:tala62l4ii46r","agentId":"main","label":"main","webhookId":"1586286376620392448","boundBy":"1586286356248657923","boundAt":"2026-12-26T07:35:43.969591Z","expiresAt":"2026-12-27T07:35:43.969591Z","idleHours":0.0},"children":[],"parentTold":false,"writes":1,"endings":0}');
CREATE TABLE triggers (
	id VARCHAR NOT NULL, 
	source VARCHAR NOT NULL, 
	thread VARCHAR NOT NULL, 
	place VARCHAR NOT NULL, 
	sender VARCHAR NOT NULL, 
	message_id VARCHAR, 
	link VARCHAR, 
	refers_to VARCHAR, 
	at DATETIME NOT NULL, 
	received_at DATETIME NOT NULL, 
	claim VARCHAR, 
	deleted BOOLEAN NOT NULL, 
	charged BOOLEAN NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "triggers" VALUES('http:default:first','http:default','http:default:saved','http:default:api','http:default:operator','first',NULL,NULL,'2026-12-26 07:35:42.980493','2026-12-26 07:35:43.032321','dad853af-e2bd-40cf-aa16-2ccb197363fa/1',0,0,'{"id":"http:default:first","kind":"message","threads":["http:default:saved"],"places":["saved","api"],"actor":{"id":"operator","name":"operator","kind":"person","roles":[]},"text":"seq 400","at":"2026-12-26T07:35:42.980493Z","via":"HTTP API","replyTo":{"thread":"http:default:saved","channel":"saved","persona":false,"extra":{}},"messageId":"first","addressed":true,"aimedElsewhere":false,"direct":false,"public":false,"onlyAReply":false,"context":[],"attachments":[],"closes":false,"routine":false,"heldUntil":"2026-12-27T07:35:42.980493Z","clipped":false,"hasFiles":false}');
INSERT INTO "triggers" VALUES('discord:default:1586286375244660736','discord:default','discord:default:1586286375244660736','discord:default:1586286356248657925','discord:default:1586286356248657924','1586286375244660736','https://discord.com/channels/1586286356244463616/1586286356248657925/1586286375244660736',NULL,'2026-12-26 07:35:43.634000','2026-12-26 07:35:43.730333','4eec5f70-0bed-4b51-baf2-aa4477ac53d8/1',0,0,'{"id":"discord:default:1586286375244660736","kind":"message","threads":["discord:default:1586286375244660736","discord:default:1586286356248657925"],"places":["1586286356248657925"],"actor":{"id":"1586286356248657924","name":"bob","kind":"person","roles":["role:1586286356244463616"]},"text":"echo not listed","at":"2026-12-26T07:35:43.634000Z","via":"live event","replyTo":{"thread":"discord:default:1586286375244660736","channel":"1586286356248657925","message":"1586286375244660736","persona":false,"extra":{"place":"text","guild":"1586286356244463616"}},"messageId":"1586286375244660736","link":"https://discord.com/channels/1586286356244463616/1586286356248657925/1586286375244660736","addressed":true,"aimedElsewhere":false,"direct":false,"public":false,"onlyAReply":false,"context":[],"attachments":[],"closes":false,"routine":false,"clipped":false,"hasFiles":false}');
INSERT INTO "triggers" VALUES('discord:default:1586286375248855040','discord:default','discord:default:1586286375248855040','discord:default:1586286356248657925','discord:default:1586286356248657923','1586286375248855040','https://discord.com/channels/1586286356244463616/1586286356248657925/1586286375248855040',NULL,'2026-12-26 07:35:43.635000','2026-12-26 07:35:43.760129','ec782f37-80dc-4522-9d93-9629de29e4cd/1',0,0,'{"id":"discord:default:1586286375248855040","kind":"message","threads":["discord:default:1586286375248855040","discord:default:1586286356248657925"],"places":["1586286356248657925"],"actor":{"id":"1586286356248657923","name":"alice","kind":"person","roles":["role:1586286356244463616"]},"text":"echo 你好; exit 1","at":"2026-12-26T07:35:43.635000Z","via":"live event","replyTo":{"thread":"discord:default:1586286375248855040","channel":"1586286356248657925","message":"1586286375248855040","persona":false,"extra":{"place":"text","guild":"1586286356244463616"}},"messageId":"1586286375248855040","link":"https://discord.com/channels/1586286356244463616/1586286356248657925/1586286375248855040","addressed":true,"aimedElsewhere":false,"direct":false,"public":false,"onlyAReply":false,"context":[],"attachments":[],"closes":false,"routine":false,"clipped":false,"hasFiles":false}');
CREATE TABLE writes (
	id VARCHAR NOT NULL, 
	ticket_id VARCHAR, 
	kind VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	held BOOLEAN NOT NULL, 
	attempts INTEGER NOT NULL, 
	error TEXT, 
	address TEXT NOT NULL, 
	text TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	finished_at DATETIME, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "writes" VALUES('wnazn5gaautmzgyi','twx6n4fp6bsyg','reply','delivered',0,0,NULL,'{"thread":"http:default:saved","channel":"saved","persona":false,"extra":{}}','1
2
3
4
5
6
7
8
9
10
11
12
13
14
15
16
17
18
19
20
21
22
23
24
25
26
27
28
29
30
31
32
33
34
35
36
37
38
39
40
41
42
43
44
45
46
47
48
49
50
51
52
53
54
55
56
57
58
59
60
61
62
63
64
65
66
67
68
69
70
71
72
73
74
75
76
77
78
79
80
81
82
83
84
85
86
87
88
89
90
91
92
93
94
95
96
97
98
99
100
101
102
103
104
105
106
107
108
109
110
111
112
113
114
115
116
117
118
119
120
121
122
123
124
125
126
127
128
129
130
131
132
133
134
135
136
137
138
139
140
141
142
143
144
145
146
147
148
149
150
151
152
153
154
155
156
157
158
159
160
161
162
163
164
165
166
167
168
169
170
171
172
173
174
175
176
177
178
179
180
181
182
183
184
185
186
187
188
189
190
191
192
193
194
195
196
197
198
199
200
201
202
203
204
205
206
207
208
209
210
211
212
213
214
215
216
217
218
219
220
221
222
223
224
225
226
227
228
229
230
231
232
233
234
235
236
237
238
239
240
241
242
243
244
245
246
247
248
249
250
251
252
253
254
255
256
257
258
259
260
261
262
263
264
265
266
267
268
269
270
271
272
273
274
275
276
277
278
279
280
281
282
283
284
285
286
287
288
289
290
291
292
293
294
295
296
297
298
299
300
301
302
303
304
305
306
307
308
309
310
311
312
313
314
315
316
317
318
319
320
321
322
323
324
325
326
327
328
329
330
331
332
333
334
335
336
337
338
339
340
341
342
343
344
345
346
347
348
349
350
351
352
353
354
355
356
357
358
359
360
361
362
363
364
365
366
367
368
369
370
371
372
373
374
375
376
377
378
379
380
381
382
383
384
385
386
387
388
389
390
391
392
393
394
395
396
397
398
399
400','2026-12-26 07:35:43.212533','2026-12-26 07:35:43.276940','{"id":"wnazn5gaautmzgyi","kind":"reply","address":{"thread":"http:default:saved","channel":"saved","persona":false,"extra":{}},"lines":[],"text":"1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n21\n22\n23\n24\n25\n26\n27\n28\n29\n30\n31\n32\n33\n34\n35\n36\n37\n38\n39\n40\n41\n42\n43\n44\n45\n46\n47\n48\n49\n50\n51\n52\n53\n54\n55\n56\n57\n58\n59\n60\n61\n62\n63\n64\n65\n66\n67\n68\n69\n70\n71\n72\n73\n74\n75\n76\n77\n78\n79\n80\n81\n82\n83\n84\n85\n86\n87\n88\n89\n90\n91\n92\n93\n94\n95\n96\n97\n98\n99\n100\n101\n102\n103\n104\n105\n106\n107\n108\n109\n110\n111\n112\n113\n114\n115\n116\n117\n118\n119\n120\n121\n122\n123\n124\n125\n126\n127\n128\n129\n130\n131\n132\n133\n134\n135\n136\n137\n138\n139\n140\n141\n142\n143\n144\n145\n146\n147\n148\n149\n150\n151\n152\n153\n154\n155\n156\n157\n158\n159\n160\n161\n162\n163\n164\n165\n166\n167\n168\n169\n170\n171\n172\n173\n174\n175\n176\n177\n178\n179\n180\n181\n182\n183\n184\n185\n186\n187\n188\n189\n190\n191\n192\n193\n194\n195\n196\n197\n198\n199\n200\n201\n202\n203\n204\n205\n206\n207\n208\n209\n210\n211\n212\n213\n214\n215\n216\n217\n218\n219\n220\n221\n222\n223\n224\n225\n226\n227\n228\n229\n230\n231\n232\n233\n234\n235\n236\n237\n238\n239\n240\n241\n242\n243\n244\n245\n246\n247\n248\n249\n250\n251\n252\n253\n254\n255\n256\n257\n258\n259\n260\n261\n262\n263\n264\n265\n266\n267\n268\n269\n270\n271\n272\n273\n274\n275\n276\n277…","body":"25a0e3a3062457ee33d54d511253872b","choices":[],"answers":["http:default:first"],"outcome":"ok","ticketId":"twx6n4fp6bsyg","persona":{"label":"main"},"fallback":{"thread":"http:default:saved","channel":"saved","persona":false,"extra":{}}}');
INSERT INTO "writes" VALUES('w3mu3wfmeqgb2ye3',NULL,'receipt','delivered',0,0,NULL,'{"thread":"discord:default:1586286375248855040","channel":"1586286356248657925","message":"1586286375248855040","persona":false,"extra":{"place":"text","guild":"1586286356244463616"}}','','2026-12-26 07:35:43.889351','2026-12-26 07:35:43.889351','{"id":"w3mu3wfmeqgb2ye3","kind":"receipt","address":{"thread":"discord:default:1586286375248855040","channel":"1586286356248657925","message":"1586286375248855040","persona":false,"extra":{"place":"text","guild":"1586286356244463616"}},"lines":[],"text":"","choices":[],"answers":[],"outcome":"ok"}');
INSERT INTO "writes" VALUES('w7hyck457qyxhmvg','tala62l4ii46r','notice','delivered',0,0,NULL,'{"thread":"discord:default:1586286375248855040","channel":"1586286375248855040","persona":true,"extra":{"place":"thread","guild":"1586286356244463616","parent":"1586286356248657925"}}','main is listening here for 1d, until 2026-12-27 07:35 UTC. No mention is needed. `/unfocus` leaves, `/stop` stops.','2026-12-26 07:35:44.101019','2026-12-26 07:35:44.133279','{"id":"w7hyck457qyxhmvg","kind":"notice","address":{"thread":"discord:default:1586286375248855040","channel":"1586286375248855040","persona":true,"extra":{"place":"thread","guild":"1586286356244463616","parent":"1586286356248657925"}},"phrase":{"key":"intro","params":{"left":"1d","until":"2026-12-27 07:35 UTC","agent":"main","label":"echo 你好; exit 1"}},"lines":[],"text":"","choices":[],"answers":[],"outcome":"ok","ticketId":"tala62l4ii46r"}');
INSERT INTO "writes" VALUES('wed25tdzx7lbkqac','tala62l4ii46r','reply','delivered',0,0,NULL,'{"thread":"discord:default:1586286375248855040","channel":"1586286375248855040","persona":true,"extra":{"place":"thread","guild":"1586286356244463616","parent":"1586286356248657925"}}','That failed. Send `/retry` to run it again.
The command exited with status 1.

你好','2026-12-26 07:35:44.217794','2026-12-26 07:35:44.274546','{"id":"wed25tdzx7lbkqac","kind":"reply","address":{"thread":"discord:default:1586286375248855040","channel":"1586286356248657925","message":"1586286375248855040","persona":false,"extra":{"place":"text","guild":"1586286356244463616"}},"phrase":{"key":"failed","params":{}},"lines":[],"text":"The command exited with status 1.\n\n你好","choices":[],"answers":["discord:default:1586286375248855040"],"outcome":"failed","ticketId":"tala62l4ii46r","persona":{"label":"main"},"binding":{"id":"bdz3khwnkuztw","accountId":"default","channelId":"1586286356248657925","threadId":"1586286375248855040","address":{"thread":"discord:default:1586286375248855040","channel":"1586286375248855040","persona":true,"extra":{"place":"thread","guild":"1586286356244463616","parent":"1586286356248657925"}},"ticketId":"tala62l4ii46r","targetKind":"subagent","targetSessionKey":"agent:main:subagent:tala62l4ii46r","agentId":"main","label":"main","webhookId":"1586286376620392448","boundBy":"1586286356248657923","boundAt":"2026-12-26T07:35:43.969591Z","expiresAt":"2026-12-27T07:35:43.969591Z","idleHours":0.0},"fallback":{"thread":"discord:default:1586286375248855040","channel":"1586286356248657925","message":"1586286375248855040","persona":false,"extra":{"place":"text","guild":"1586286356244463616"}}}');
CREATE INDEX ix_answers_write_id ON answers (write_id);
CREATE INDEX ix_assignments_spend ON assignments (started_at, input_tokens, output_tokens, cost_usd);
CREATE INDEX ix_assignments_state ON assignments (state);
CREATE INDEX ix_assignments_status ON assignments (status_address) WHERE status_address IS NOT NULL;
CREATE INDEX ix_assignments_ticket_id ON assignments (ticket_id);
CREATE INDEX ix_bindings_ticket_id ON bindings (ticket_id);
CREATE INDEX ix_blobs_ticket_id ON blobs (ticket_id);
CREATE INDEX ix_decisions_at ON decisions (at);
CREATE INDEX ix_decisions_ticket_id ON decisions (ticket_id);
CREATE INDEX ix_decisions_trigger_id ON decisions (trigger_id);
CREATE INDEX ix_decisions_would_accept_at ON decisions (would_accept, at);
CREATE INDEX ix_dispositions_kind_at ON dispositions (kind, at);
CREATE INDEX ix_dispositions_ticket_id ON dispositions (ticket_id);
CREATE INDEX ix_dispositions_trigger_id ON dispositions (trigger_id);
CREATE INDEX ix_policies_version ON policies (version);
CREATE INDEX ix_posts_lane_begun ON posts (lane, begun_at);
CREATE INDEX ix_posts_message_id ON posts (message_id);
CREATE INDEX ix_posts_write_id ON posts (write_id);
CREATE INDEX ix_subscriptions_source ON subscriptions (source);
CREATE INDEX ix_subscriptions_ticket_id ON subscriptions (ticket_id);
CREATE INDEX ix_tickets_created_at ON tickets (created_at);
CREATE INDEX ix_tickets_failed_created ON tickets (failed, created_at);
CREATE INDEX ix_tickets_parent_id ON tickets (parent_id);
CREATE INDEX ix_tickets_phase_changed ON tickets (phase, changed_at);
CREATE INDEX ix_tickets_phase_created ON tickets (phase, created_at);
CREATE UNIQUE INDEX ix_tickets_place_number ON tickets (place, number);
CREATE INDEX ix_triggers_link ON triggers (link);
CREATE INDEX ix_triggers_message_id ON triggers (message_id);
CREATE INDEX ix_triggers_place_at ON triggers (place, at);
CREATE INDEX ix_triggers_received_at ON triggers (received_at);
CREATE INDEX ix_triggers_refers_to ON triggers (refers_to);
CREATE INDEX ix_triggers_sender_received ON triggers (sender, received_at);
CREATE INDEX ix_triggers_source_received ON triggers (source, received_at);
CREATE INDEX ix_triggers_thread_at ON triggers (thread, at);
CREATE INDEX ix_writes_created_at ON writes (created_at);
CREATE INDEX ix_writes_status ON writes (status);
CREATE INDEX ix_writes_ticket_id ON writes (ticket_id);
COMMIT;
