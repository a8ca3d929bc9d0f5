PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO alembic_version VALUES('0002');
CREATE TABLE answers (
	trigger_id VARCHAR NOT NULL, 
	write_id VARCHAR NOT NULL, 
	PRIMARY KEY (trigger_id, write_id)
);
INSERT INTO answers VALUES('http:default:first','wnazn5gaautmzgyi');
INSERT INTO answers VALUES('discord:default:1587728240212967424','wxzo3xlryfsgnzxb');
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
	ended_at DATETIME, steered TEXT, repo VARCHAR, 
	PRIMARY KEY (id)
);
INSERT INTO assignments VALUES('twx6n4fp6bsyg/1','twx6n4fp6bsyg',1,'ended','finished','main','http:default:operator','machine-fb9786',NULL,'["http:default:first"]','{"kind":"ready","text":"1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n21\n22\n23\n24\n25\n26\n27\n28\n29\n30\n31\n32\n33\n34\n35\n36\n37\n38\n39\n40\n41\n42\n43\n44\n45\n46\n47\n48\n49\n50\n51\n52\n53\n54\n55\n56\n57\n58\n59\n60\n61\n62\n63\n64\n65\n66\n67\n68\n69\n70\n71\n72\n73\n74\n75\n76\n77\n78\n79\n80\n81\n82\n83\n84\n85\n86\n87\n88\n89\n90\n91\n92\n93\n94\n95\n96\n97\n98\n99\n100\n101\n102\n103\n104\n105\n106\n107\n108\n109\n110\n111\n112\n113\n114\n115\n116\n117\n118\n119\n120\n121\n122\n123\n124\n125\n126\n127\n128\n129\n130\n131\n132\n133\n134\n135\n136\n137\n138\n139\n140\n141\n142\n143\n144\n145\n146\n147\n148\n149\n150\n151\n152\n153\n154\n155\n156\n157\n158\n159\n160\n161\n162\n163\n164\n165\n166\n167\n168\n169\n170\n171\n172\n173\n174\n175\n176\n177\n178\n179\n180\n181\n182\n183\n184\n185\n186\n187\n188\n189\n190\n191\n192\n193\n194\n195\n196\n197\n198\n199\n200\n201\n202\n203\n204\n205\n206\n207\n208\n209\n210\n211\n212\n213\n214\n215\n216\n217\n218\n219\n220\n221\n222\n223\n224\n225\n226\n227\n228\n229\n230\n231\n232\n233\n234\n235\n236\n237\n238\n239\n240\n241\n242\n243\n244\n245\n246\n247\n248\n249\n250\n251\n252\n253\n254\n255\n256\n257\n258\n259\n260\n261\n262\n263\n264\n265\n266\n267\n268\n269\n270\n271\n272\n273\n274\n275\n276\n277…","body":"25a0e3a3062457ee33d54d511253872b","inPassing":false,"unread":false}',NULL,NULL,0,0,NULL,'2026-12-30 07:05:10.514257','2026-12-30 07:05:10.539655',NULL,NULL);
INSERT INTO assignments VALUES('txym5az627pm2/1','txym5az627pm2',1,'ended','finished','main','discord:default:1587728212492812292','machine-fb9786',NULL,'["discord:default:1587728240212967424"]','{"kind":"failed","text":"The command exited with status 1.\n\n你好","inPassing":false,"unread":false}',NULL,NULL,0,0,NULL,'2026-12-30 07:05:11.458836','2026-12-30 07:05:11.524806',NULL,NULL);
CREATE TABLE bindings (
	thread VARCHAR NOT NULL, 
	source VARCHAR NOT NULL, 
	ticket_id VARCHAR NOT NULL, 
	expires_at DATETIME, 
	body TEXT NOT NULL, 
	PRIMARY KEY (thread)
);
INSERT INTO bindings VALUES('discord:default:1587728240212967424','discord:default','txym5az627pm2','2026-12-31 07:05:11.312406','{"id":"b6vkendayxjup","accountId":"default","channelId":"1587728212492812294","threadId":"1587728240212967424","address":{"thread":"discord:default:1587728240212967424","channel":"1587728240212967424","persona":true,"extra":{"place":"thread","guild":"1587728212492812288","parent":"1587728212492812294"}},"ticketId":"txym5az627pm2","targetKind":"subagent","targetSessionKey":"agent:main:subagent:txym5az627pm2","agentId":"main","label":"main","webhookId":"1587728241311875072","boundBy":"1587728212492812292","boundAt":"2026-12-30T07:05:11.312406Z","expiresAt":"2026-12-31T07:05:11.312406Z","idleHours":0.0}');
CREATE TABLE blobs (
	id VARCHAR NOT NULL, 
	ticket_id VARCHAR NOT NULL, 
	created_at DATETIME NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO blobs VALUES('25a0e3a3062457ee33d54d511253872b','twx6n4fp6bsyg','2026-12-30 07:05:10.534697',X'310a320a330a340a350a360a370a380a390a31300a31310a31320a31330a31340a31350a31360a31370a31380a31390a32300a32310a32320a32330a32340a32350a32360a32370a32380a32390a33300a33310a33320a33330a33340a33350a33360a33370a33380a33390a34300a34310a34320a34330a34340a34350a34360a34370a34380a34390a35300a35310a35320a35330a35340a35350a35360a35370a35380a35390a36300a36310a36320a36330a36340a36350a36360a36370a36380a36390a37300a37310a37320a37330a37340a37350a37360a37370a37380a37390a38300a38310a38320a38330a38340a38350a38360a38370a38380a38390a39300a39310a39320a39330a39340a39350a39360a39370a39380a39390a3130300a3130310a3130320a3130330a3130340a3130350a3130360a3130370a3130380a3130390a3131300a3131310a3131320a3131330a3131340a3131350a3131360a3131370a3131380a3131390a3132300a3132310a3132320a3132330a3132340a3132350a3132360a3132370a3132380a3132390a3133300a3133310a3133320a3133330a3133340a3133350a3133360a3133370a3133380a3133390a3134300a3134310a3134320a3134330a3134340a3134350a3134360a3134370a3134380a3134390a3135300a3135310a3135320a3135330a3135340a3135350a3135360a3135370a3135380a3135390a3136300a3136310a3136320a3136330a3136340a3136350a3136360a3136370a3136380a3136390a3137300a3137310a3137320a3137330a3137340a3137350a3137360a3137370a3137380a3137390a3138300a3138310a3138320a3138330a3138340a3138350a3138360a3138370a3138380a3138390a3139300a3139310a3139320a3139330a3139340a3139350a3139360a3139370a3139380a3139390a3230300a3230310a3230320a3230330a3230340a3230350a3230360a3230370a3230380a3230390a3231300a3231310a3231320a3231330a3231340a3231350a3231360a3231370a3231380a3231390a3232300a3232310a3232320a3232330a3232340a3232350a3232360a3232370a3232380a3232390a3233300a3233310a3233320a3233330a3233340a3233350a3233360a3233370a3233380a3233390a3234300a3234310a3234320a3234330a3234340a3234350a3234360a3234370a3234380a3234390a3235300a3235310a3235320a3235330a3235340a3235350a3235360a3235370a3235380a3235390a3236300a3236310a3236320a3236330a3236340a3236350a3236360a3236370a3236380a3236390a3237300a3237310a3237320a3237330a3237340a3237350a3237360a3237370a3237380a3237390a3238300a3238310a3238320a3238330a3238340a3238350a3238360a3238370a3238380a3238390a3239300a3239310a3239320a3239330a3239340a3239350a3239360a3239370a3239380a3239390a3330300a3330310a3330320a3330330a3330340a3330350a3330360a3330370a3330380a3330390a3331300a3331310a3331320a3331330a3331340a3331350a3331360a3331370a3331380a3331390a3332300a3332310a3332320a3332330a3332340a3332350a3332360a3332370a3332380a3332390a3333300a3333310a3333320a3333330a3333340a3333350a3333360a3333370a3333380a3333390a3334300a3334310a3334320a3334330a3334340a3334350a3334360a3334370a3334380a3334390a3335300a3335310a3335320a3335330a3335340a3335350a3335360a3335370a3335380a3335390a3336300a3336310a3336320a3336330a3336340a3336350a3336360a3336370a3336380a3336390a3337300a3337310a3337320a3337330a3337340a3337350a3337360a3337370a3337380a3337390a3338300a3338310a3338320a3338330a3338340a3338350a3338360a3338370a3338380a3338390a3339300a3339310a3339320a3339330a3339340a3339350a3339360a3339370a3339380a3339390a343030');
CREATE TABLE pruned (
	digest VARCHAR NOT NULL, 
	pruned_at DATETIME NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO pruned VALUES('y7tylj6w5kqjdfsli2467o27','2026-12-30 07:05:10.146094');
CREATE TABLE places (
	place VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	PRIMARY KEY (place)
);
INSERT INTO places VALUES('http:default:api',1);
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
INSERT INTO decisions VALUES('dzpos5ji6yp4n','http:default:first','accept','twx6n4fp6bsyg',0,'2026-12-30 07:05:10.372940','{"id":"dzpos5ji6yp4n","kind":"accept","thread":"http:default:saved","triggerId":"http:default:first","policyVersion":"c6psrzltdh","reason":{"key":"accepted_explicit","params":{}},"at":"2026-12-30T07:05:10.372940Z","ticketId":"twx6n4fp6bsyg","matchedRules":[],"wouldAccept":false}');
INSERT INTO decisions VALUES('dy3u5nwwbmbiy','discord:default:1587728240212967424','accept','txym5az627pm2',0,'2026-12-30 07:05:11.107946','{"id":"dy3u5nwwbmbiy","kind":"accept","thread":"discord:default:1587728240212967424","triggerId":"discord:default:1587728240212967424","policyVersion":"c6psrzltdh","reason":{"key":"accepted_explicit","params":{}},"at":"2026-12-30T07:05:11.107946Z","ticketId":"txym5az627pm2","matchedRules":[],"wouldAccept":false}');
CREATE TABLE dispositions (
	id VARCHAR NOT NULL, 
	trigger_id VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	reason VARCHAR NOT NULL, 
	ticket_id VARCHAR, 
	at DATETIME NOT NULL, 
	body TEXT NOT NULL, is_indexed BOOLEAN, 
	PRIMARY KEY (id)
);
INSERT INTO dispositions VALUES('bwts46hyjh2zdlsa62nk','http:default:first','evaluated','accepted_explicit','twx6n4fp6bsyg','2026-12-30 07:05:10.372940','{"id":"bwts46hyjh2zdlsa62nk","triggerId":"http:default:first","thread":"http:default:saved","kind":"evaluated","reason":{"key":"accepted_explicit","params":{}},"at":"2026-12-30T07:05:10.372940Z","standing":{"policyVersion":"c6psrzltdh","listed":true,"strength":"explicit","reason":{"key":"gate_listed_addressed","params":{}},"agent":"main","routed":false,"agents":["main"],"barredRepos":[],"guests":"wake"},"ticketId":"twx6n4fp6bsyg","decisionId":"dzpos5ji6yp4n","used":true}',1);
INSERT INTO dispositions VALUES('56ko2wy73doqbuj3zsli','discord:default:1587728240208773120','filtered','gate_unlisted_addressed_ignored',NULL,'2026-12-30 07:05:11.093623','{"id":"56ko2wy73doqbuj3zsli","triggerId":"discord:default:1587728240208773120","thread":"discord:default:1587728240208773120","kind":"filtered","reason":{"key":"gate_unlisted_addressed_ignored","params":{"key":"channels.discord","id":"1587728212492812293"}},"at":"2026-12-30T07:05:11.093623Z","standing":{"policyVersion":"c6psrzltdh","listed":false,"reason":{"key":"gate_unlisted_addressed_ignored","params":{"key":"channels.discord","id":"1587728212492812293"}},"agent":"main","routed":false,"agents":["main"],"barredRepos":[],"guests":"wake"},"used":false}',1);
INSERT INTO dispositions VALUES('dvxfs2jpxxas4q4s35qm','discord:default:1587728240212967424','evaluated','accepted_explicit','txym5az627pm2','2026-12-30 07:05:11.107946','{"id":"dvxfs2jpxxas4q4s35qm","triggerId":"discord:default:1587728240212967424","thread":"discord:default:1587728240212967424","kind":"evaluated","reason":{"key":"accepted_explicit","params":{}},"at":"2026-12-30T07:05:11.107946Z","standing":{"policyVersion":"c6psrzltdh","listed":true,"strength":"explicit","reason":{"key":"gate_listed_addressed","params":{}},"agent":"main","routed":false,"agents":["main"],"barredRepos":[],"guests":"wake"},"ticketId":"txym5az627pm2","decisionId":"dy3u5nwwbmbiy","used":true}',1);
CREATE TABLE leases (
	source VARCHAR NOT NULL, 
	holder VARCHAR NOT NULL, 
	expires_at DATETIME NOT NULL, 
	up BOOLEAN NOT NULL, 
	detail TEXT NOT NULL, 
	changed_at DATETIME NOT NULL, 
	PRIMARY KEY (source)
);
INSERT INTO leases VALUES('discord:default','machine/8d9d8255-3f87-4f49-8ebb-a4492bb81836/4026531836/16993/4e04ead6','2026-12-30 07:05:11.845366',0,'The gateway has stopped.','2026-12-30 07:05:11.845366');
CREATE TABLE notes (
	source VARCHAR NOT NULL, 
	"key" VARCHAR NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (source, "key")
);
INSERT INTO notes VALUES('on the way/http:default:operator','http:default:16a37e4dbc684edc904a30ec2b66692f','2026-12-30T07:05:09.388812+00:00 2026-12-30T07:05:09.350768+00:00');
INSERT INTO notes VALUES('on the way/http:default:operator','http:default:first','2026-12-30T07:05:10.369729+00:00 2026-12-30T07:05:10.355660+00:00');
INSERT INTO notes VALUES('on the way/discord:default:1587728212492812293','discord:default:1587728240208773120','2026-12-30T07:05:11.064103+00:00 2026-12-30T07:05:11.030000+00:00');
INSERT INTO notes VALUES('on the way/discord:default:1587728212492812292','discord:default:1587728240212967424','2026-12-30T07:05:11.098533+00:00 2026-12-30T07:05:11.031000+00:00');
INSERT INTO notes VALUES('discord:default','thread-title:1587728240212967424','{"title":{"name":"echo 你好; exit 1","channel":"#general","link":"https://discord.com/channels/1587728212492812288/1587728240212967424"},"readAt":"2026-12-30T07:05:11.504657Z"}');
INSERT INTO notes VALUES('schedule:default','jobs-changed','2026-12-30T07:05:11.792937+00:00');
INSERT INTO notes VALUES('discord:default','host:backoff','{"failures":0}');
CREATE TABLE policies (
	seq INTEGER NOT NULL, 
	version VARCHAR NOT NULL, 
	origin VARCHAR NOT NULL, 
	applied_at DATETIME NOT NULL, 
	announced BOOLEAN NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (seq)
);
INSERT INTO policies VALUES(1,'c6psrzltdh','config','2026-12-30 07:05:07.550363',1,'{"acceptMode":"observe","rules":[],"agents":[{"id":"main","allowAgents":[]}],"sources":{"http:default":{"allowFrom":["operator"],"allowBots":[],"admission":{"listedUnaddressed":"inferred","unlistedAddressed":"ignore","unlistedUnaddressed":"ignore"},"routes":[]},"discord:default":{"allowFrom":["1587728212492812292"],"allowBots":[],"admission":{"listedUnaddressed":"inferred","unlistedAddressed":"ignore","unlistedUnaddressed":"ignore"},"routes":[]}},"repos":[]}');
CREATE TABLE positions (
	source VARCHAR NOT NULL, 
	stream VARCHAR NOT NULL, 
	position BIGINT NOT NULL, 
	PRIMARY KEY (source, stream)
);
INSERT INTO positions VALUES('discord:default','start',1587728233112010752);
INSERT INTO positions VALUES('discord:default','1587728212492812294',1587728240212967424);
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
INSERT INTO posts VALUES('xnevcj3dme33yckdhgzszhn5','wnazn5gaautmzgyi','http:default','http:default:saved','http:default:saved','twx6n4fp6bsyg','xnevcj3dme33yckdhgzszhn5','2026-12-30 07:05:10.615623');
INSERT INTO posts VALUES('iufdejqgmb7p6d4b5nwo25qc','wqk4fh7xo6gaz6ji','discord:default','discord:default:1587728240212967424','discord:default:1587728240212967424','txym5az627pm2','1587728242071044096','2026-12-30 07:05:11.463646');
INSERT INTO posts VALUES('6jd5m5nqrigphxlqpybp5wzs','wxzo3xlryfsgnzxb','discord:default','discord:default:1587728240212967424','discord:default:1587728240212967424','txym5az627pm2','1587728242586943488','2026-12-30 07:05:11.595467');
CREATE TABLE subscriptions (
	thread VARCHAR NOT NULL, 
	ticket_id VARCHAR NOT NULL, 
	source VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	PRIMARY KEY (thread, ticket_id)
);
INSERT INTO subscriptions VALUES('http:default:saved','twx6n4fp6bsyg','http:default','origin');
INSERT INTO subscriptions VALUES('discord:default:1587728240212967424','txym5az627pm2','discord:default','origin');
CREATE TABLE threads (
	"key" VARCHAR NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO threads VALUES('http:default:saved','{"revision":1,"subscriptions":[{"ticket":{"id":"twx6n4fp6bsyg","revision":0,"label":"seq 400","agent":"main","sessionKey":"agent:main:subagent:twx6n4fp6bsyg","sender":"http:default:operator","phase":"starting","mode":"run","place":"http:default:api","revoked":false},"kind":"origin"}],"decisions":[{"id":"dzpos5ji6yp4n","kind":"accept","thread":"http:default:saved","triggerId":"http:default:first","policyVersion":"c6psrzltdh","reason":{"key":"accepted_explicit","params":{}},"at":"2026-12-30T07:05:10.372940Z","ticketId":"twx6n4fp6bsyg","matchedRules":[],"wouldAccept":false}],"shelved":[],"activeAt":"2026-12-30T07:05:10.372940Z"}');
INSERT INTO threads VALUES('discord:default:1587728240212967424','{"revision":2,"subscriptions":[{"ticket":{"id":"txym5az627pm2","revision":1,"label":"echo 你好; exit 1","agent":"main","sessionKey":"agent:main:subagent:txym5az627pm2","sender":"discord:default:1587728212492812292","phase":"starting","mode":"session","place":"discord:default:1587728212492812294","revoked":false},"kind":"origin"}],"binding":{"id":"b6vkendayxjup","accountId":"default","channelId":"1587728212492812294","threadId":"1587728240212967424","address":{"thread":"discord:default:1587728240212967424","channel":"1587728240212967424","persona":true,"extra":{"place":"thread","guild":"1587728212492812288","parent":"1587728212492812294"}},"ticketId":"txym5az627pm2","targetKind":"subagent","targetSessionKey":"agent:main:subagent:txym5az627pm2","agentId":"main","label":"main","webhookId":"1587728241311875072","boundBy":"1587728212492812292","boundAt":"2026-12-30T07:05:11.312406Z","expiresAt":"2026-12-31T07:05:11.312406Z","idleHours":0.0},"decisions":[{"id":"dy3u5nwwbmbiy","kind":"accept","thread":"discord:default:1587728240212967424","triggerId":"discord:default:1587728240212967424","policyVersion":"c6psrzltdh","reason":{"key":"accepted_explicit","params":{}},"at":"2026-12-30T07:05:11.107946Z","ticketId":"txym5az627pm2","matchedRules":[],"wouldAccept":false}],"shelved":[],"activeAt":"2026-12-30T07:05:11.354113Z"}');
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
	body TEXT NOT NULL, is_indexed BOOLEAN, 
	PRIMARY KEY (id)
);
INSERT INTO tickets VALUES('twx6n4fp6bsyg',6,'http:default:api',2,'seq 400','main','http:default:operator','ended',0,0,NULL,1,'2026-12-30 07:05:10.372940','2026-12-30 07:05:10.550282','{"id":"twx6n4fp6bsyg","revision":6,"label":"seq 400","agent":{"id":"main","executor":"command","persona":{"label":"main"},"rerun":false,"models":[]},"terms":{"cleanupAfterHours":0.0001,"idleEndHours":336.0,"maxChildren":5,"maxSpawnDepth":1,"heartbeatSeconds":30.0,"hostPatienceSeconds":600.0,"historyEvents":800,"hooks":[],"hasRepos":false},"mandate":{"policyVersion":"c6psrzltdh","scope":"seq 400","strength":"explicit","matchedRules":[],"sender":{"id":"operator","name":"operator","kind":"person","roles":[]},"source":"http:default","via":"HTTP API","triggerId":"http:default:first","addressed":true,"places":["saved","api"],"grantedAt":"2026-12-30T07:05:10.372940Z"},"mandateStanding":"valid","checkedPolicy":"c6psrzltdh","decisions":["dzpos5ji6yp4n"],"request":{"id":"http:default:first","kind":"message","threads":["http:default:saved"],"places":["saved","api"],"actor":{"id":"operator","name":"operator","kind":"person","roles":[]},"text":"seq 400","at":"2026-12-30T07:05:10.355660Z","via":"HTTP API","replyTo":{"thread":"http:default:saved","channel":"saved","persona":false,"extra":{}},"messageId":"first","addressed":true,"aimedElsewhere":false,"direct":false,"public":false,"options":[],"onlyAReply":false,"context":[],"attachments":[],"closes":false,"routine":false,"heldUntil":"2026-12-31T07:05:10.355660Z","muted":false,"clipped":false,"hasFiles":false},"mode":"run","threadWanted":"no","bindingTerms":{"enabled":true,"ttlHours":24.0,"idleHours":0.0,"spawnSubagentSessions":false},"repoSettled":false,"phase":"ended","createdAt":"2026-12-30T07:05:10.372940Z","changedAt":"2026-12-30T07:05:10.550282Z","rested":"ended","stoppedAfterEnd":false,"cleaned":true,"inputs":[],"running":[],"retryable":[],"steered":[],"signs":{},"seen":["http:default:first"],"assignments":1,"lastRun":1,"cutOffs":0,"misfires":0,"handedOverAt":0,"renewedAt":0,"botTurns":0,"hostGone":false,"grants":[],"lastReport":{"kind":"ready","text":"1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n21\n22\n23\n24\n25\n26\n27\n28\n29\n30\n31\n32\n33\n34\n35\n36\n37\n38\n39\n40\n41\n42\n43\n44\n45\n46\n47\n48\n49\n50\n51\n52\n53\n54\n55\n56\n57\n58\n59\n60\n61\n62\n63\n64\n65\n66\n67\n68\n69\n70\n71\n72\n73\n74\n75\n76\n77\n78\n79\n80\n81\n82\n83\n84\n85\n86\n87\n88\n89\n90\n91\n92\n93\n94\n95\n96\n97\n98\n99\n100\n101\n102\n103\n104\n105\n106\n107\n108\n109\n110\n111\n112\n113\n114\n115\n116\n117\n118\n119\n120\n121\n122\n123\n124\n125\n126\n127\n128\n129\n130\n131\n132\n133\n134\n135\n136\n137\n138\n139\n140\n141\n142\n143\n144\n145\n146\n147\n148\n149\n150\n151\n152\n153\n154\n155\n156\n157\n158\n159\n160\n161\n162\n163\n164\n165\n166\n167\n168\n169\n170\n171\n172\n173\n174\n175\n176\n177\n178\n179\n180\n181\n182\n183\n184\n185\n186\n187\n188\n189\n190\n191\n192\n193\n194\n195\n196\n197\n198\n199\n200\n201\n202\n203\n204\n205\n206\n207\n208\n209\n210\n211\n212\n213\n214\n215\n216\n217\n218\n219\n220\n221\n222\n223\n224\n225\n226\n227\n228\n229\n230\n231\n232\n233\n234\n235\n236\n237\n238\n239\n240\n241\n242\n243\n244\n245\n246\n247\n248\n249\n250\n251\n252\n253\n254\n255\n256\n257\n258\n259\n260\n261\n262\n263\n264\n265\n266\n267\n268\n269\n270\n271\n272\n273\n274\n275\n276\n277…","body":"25a0e3a3062457ee33d54d511253872b","inPassing":false,"unread":false},"subscriptions":{"http:default:saved":"origin"},"awaited":[],"children":[],"parentTold":false,"writes":1,"endings":1}',1);
INSERT INTO tickets VALUES('txym5az627pm2',7,'discord:default:1587728212492812294',1,'echo 你好; exit 1','main','discord:default:1587728212492812292','blocked',0,0,NULL,0,'2026-12-30 07:05:11.107946','2026-12-30 07:05:11.538950','{"id":"txym5az627pm2","revision":7,"label":"echo 你好; exit 1","agent":{"id":"main","executor":"command","persona":{"label":"main"},"rerun":false,"models":[]},"terms":{"cleanupAfterHours":0.0001,"idleEndHours":336.0,"maxChildren":5,"maxSpawnDepth":1,"heartbeatSeconds":30.0,"hostPatienceSeconds":600.0,"historyEvents":800,"hooks":[],"hasRepos":false},"mandate":{"policyVersion":"c6psrzltdh","scope":"echo 你好; exit 1","strength":"explicit","matchedRules":[],"sender":{"id":"1587728212492812292","name":"alice","kind":"person","roles":["role:1587728212492812288"]},"source":"discord:default","via":"live event","triggerId":"discord:default:1587728240212967424","addressed":true,"places":["1587728212492812294"],"grantedAt":"2026-12-30T07:05:11.107946Z"},"mandateStanding":"valid","checkedPolicy":"c6psrzltdh","decisions":["dy3u5nwwbmbiy"],"request":{"id":"discord:default:1587728240212967424","kind":"message","threads":["discord:default:1587728240212967424","discord:default:1587728212492812294"],"places":["1587728212492812294"],"actor":{"id":"1587728212492812292","name":"alice","kind":"person","roles":["role:1587728212492812288"]},"text":"echo 你好; exit 1","at":"2026-12-30T07:05:11.031000Z","via":"live event","replyTo":{"thread":"discord:default:1587728240212967424","channel":"1587728212492812294","message":"1587728240212967424","persona":false,"extra":{"place":"text","guild":"1587728212492812288"}},"messageId":"1587728240212967424","link":"https://discord.com/channels/1587728212492812288/1587728212492812294/1587728240212967424","addressed":true,"aimedElsewhere":false,"direct":false,"public":false,"options":[],"onlyAReply":false,"context":[],"attachments":[],"closes":false,"routine":false,"muted":false,"clipped":false,"hasFiles":false},"mode":"session","threadWanted":"if_possible","bindingTerms":{"enabled":true,"ttlHours":24.0,"idleHours":0.0,"spawnSubagentSessions":true},"repoSettled":false,"phase":"blocked","createdAt":"2026-12-30T07:05:11.107946Z","changedAt":"2026-12-30T07:05:11.538950Z","rested":"blocked","stoppedAfterEnd":false,"cleaned":false,"inputs":[],"running":[],"retryable":[{"id":"discord:default:1587728240212967424","kind":"trigger","trigger":{"id":"discord:default:1587728240212967424","kind":"message","threads":["discord:default:1587728240212967424","discord:default:1587728212492812294"],"places":["1587728212492812294"],"actor":{"id":"1587728212492812292","name":"alice","kind":"person","roles":["role:1587728212492812288"]},"text":"echo 你好; exit 1","at":"2026-12-30T07:05:11.031000Z","via":"live event","replyTo":{"thread":"discord:default:1587728240212967424","channel":"1587728212492812294","message":"1587728240212967424","persona":false,"extra":{"place":"text","guild":"1587728212492812288"}},"messageId":"1587728240212967424","link":"https://discord.com/channels/1587728212492812288/1587728212492812294/1587728240212967424","addressed":true,"aimedElsewhere":false,"direct":false,"public":false,"options":[],"onlyAReply":false,"context":[],"attachments":[],"closes":false,"routine":false,"muted":false,"clipped":false,"hasFiles":false},"authority":true,"wakes":true,"unread":false,"followed":false}],"steered":[],"signs":{},"seen":["discord:default:1587728240212967424"],"assignments":1,"lastRun":1,"cutOffs":0,"misfires":0,"handedOverAt":0,"renewedAt":0,"botTurns":0,"host":"machine-fb9786","hostGone":false,"grants":[],"lastReport":{"kind":"failed","text":"The command exited with status 1.\n\n你好","inPassing":false,"unread":false},"subscriptions":{"discord:default:1587728240212967424":"origin"},"awaited":[],"binding":{"id":"b6vkendayxjup","accountId":"default","channelId":"1587728212492812294","threadId":"1587728240212967424","address":{"thread":"discord:default:1587728240212967424","channel":"1587728240212967424","persona":true,"extra":{"place":"thread","guild":"1587728212492812288","parent":"1587728212492812294"}},"ticketId":"txym5az627pm2","targetKind":"subagent","targetSessionKey":"agent:main:subagent:txym5az627pm2","agentId":"main","label":"main","webhookId":"1587728241311875072","boundBy":"1587728212492812292","boundAt":"2026-12-30T07:05:11.312406Z","expiresAt":"2026-12-31T07:05:11.312406Z","idleHours":0.0},"children":[],"parentTold":false,"writes":1,"endings":0}',1);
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
	body TEXT NOT NULL, is_indexed BOOLEAN, 
	PRIMARY KEY (id)
);
INSERT INTO triggers VALUES('http:default:first','http:default','http:default:saved','http:default:api','http:default:operator','first',NULL,NULL,'2026-12-30 07:05:10.355660','2026-12-30 07:05:10.399895','60b8a83f-2e49-4b47-a747-819bc379a8f3/1',0,0,'{"id":"http:default:first","kind":"message","threads":["http:default:saved"],"places":["saved","api"],"actor":{"id":"operator","name":"operator","kind":"person","roles":[]},"text":"seq 400","at":"2026-12-30T07:05:10.355660Z","via":"HTTP API","replyTo":{"thread":"http:default:saved","channel":"saved","persona":false,"extra":{}},"messageId":"first","addressed":true,"aimedElsewhere":false,"direct":false,"public":false,"options":[],"onlyAReply":false,"context":[],"attachments":[],"closes":false,"routine":false,"heldUntil":"2026-12-31T07:05:10.355660Z","muted":false,"clipped":false,"hasFiles":false}',1);
INSERT INTO triggers VALUES('discord:default:1587728240208773120','discord:default','discord:default:1587728240208773120','discord:default:1587728212492812294','discord:default:1587728212492812293','1587728240208773120','https://discord.com/channels/1587728212492812288/1587728212492812294/1587728240208773120',NULL,'2026-12-30 07:05:11.030000','2026-12-30 07:05:11.170904','c15f83fc-c38d-46b0-9234-c444be63f47d/1',0,0,'{"id":"discord:default:1587728240208773120","kind":"message","threads":["discord:default:1587728240208773120","discord:default:1587728212492812294"],"places":["1587728212492812294"],"actor":{"id":"1587728212492812293","name":"bob","kind":"person","roles":["role:1587728212492812288"]},"text":"echo not listed","at":"2026-12-30T07:05:11.030000Z","via":"live event","replyTo":{"thread":"discord:default:1587728240208773120","channel":"1587728212492812294","message":"1587728240208773120","persona":false,"extra":{"place":"text","guild":"1587728212492812288"}},"messageId":"1587728240208773120","link":"https://discord.com/channels/1587728212492812288/1587728212492812294/1587728240208773120","addressed":true,"aimedElsewhere":false,"direct":false,"public":false,"options":[],"onlyAReply":false,"context":[],"attachments":[],"closes":false,"routine":false,"muted":false,"clipped":false,"hasFiles":false}',1);
INSERT INTO triggers VALUES('discord:default:1587728240212967424','discord:default','discord:default:1587728240212967424','discord:default:1587728212492812294','discord:default:1587728212492812292','1587728240212967424','https://discord.com/channels/1587728212492812288/1587728212492812294/1587728240212967424',NULL,'2026-12-30 07:05:11.031000','2026-12-30 07:05:11.186079','bbb32bac-50a3-42eb-b128-3ac41c22438b/1',0,0,'{"id":"discord:default:1587728240212967424","kind":"message","threads":["discord:default:1587728240212967424","discord:default:1587728212492812294"],"places":["1587728212492812294"],"actor":{"id":"1587728212492812292","name":"alice","kind":"person","roles":["role:1587728212492812288"]},"text":"echo 你好; exit 1","at":"2026-12-30T07:05:11.031000Z","via":"live event","replyTo":{"thread":"discord:default:1587728240212967424","channel":"1587728212492812294","message":"1587728240212967424","persona":false,"extra":{"place":"text","guild":"1587728212492812288"}},"messageId":"1587728240212967424","link":"https://discord.com/channels/1587728212492812288/1587728212492812294/1587728240212967424","addressed":true,"aimedElsewhere":false,"direct":false,"public":false,"options":[],"onlyAReply":false,"context":[],"attachments":[],"closes":false,"routine":false,"muted":false,"clipped":false,"hasFiles":false}',1);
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
	body TEXT NOT NULL, cause TEXT, is_indexed BOOLEAN, 
	PRIMARY KEY (id)
);
INSERT INTO writes VALUES('wnazn5gaautmzgyi','twx6n4fp6bsyg','reply','delivered',0,0,NULL,'{"thread":"http:default:saved","channel":"saved","persona":false,"extra":{}}',replace('1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n21\n22\n23\n24\n25\n26\n27\n28\n29\n30\n31\n32\n33\n34\n35\n36\n37\n38\n39\n40\n41\n42\n43\n44\n45\n46\n47\n48\n49\n50\n51\n52\n53\n54\n55\n56\n57\n58\n59\n60\n61\n62\n63\n64\n65\n66\n67\n68\n69\n70\n71\n72\n73\n74\n75\n76\n77\n78\n79\n80\n81\n82\n83\n84\n85\n86\n87\n88\n89\n90\n91\n92\n93\n94\n95\n96\n97\n98\n99\n100\n101\n102\n103\n104\n105\n106\n107\n108\n109\n110\n111\n112\n113\n114\n115\n116\n117\n118\n119\n120\n121\n122\n123\n124\n125\n126\n127\n128\n129\n130\n131\n132\n133\n134\n135\n136\n137\n138\n139\n140\n141\n142\n143\n144\n145\n146\n147\n148\n149\n150\n151\n152\n153\n154\n155\n156\n157\n158\n159\n160\n161\n162\n163\n164\n165\n166\n167\n168\n169\n170\n171\n172\n173\n174\n175\n176\n177\n178\n179\n180\n181\n182\n183\n184\n185\n186\n187\n188\n189\n190\n191\n192\n193\n194\n195\n196\n197\n198\n199\n200\n201\n202\n203\n204\n205\n206\n207\n208\n209\n210\n211\n212\n213\n214\n215\n216\n217\n218\n219\n220\n221\n222\n223\n224\n225\n226\n227\n228\n229\n230\n231\n232\n233\n234\n235\n236\n237\n238\n239\n240\n241\n242\n243\n244\n245\n246\n247\n248\n249\n250\n251\n252\n253\n254\n255\n256\n257\n258\n259\n260\n261\n262\n263\n264\n265\n266\n267\n268\n269\n270\n271\n272\n273\n274\n275\n276\n277\n278\n279\n280\n281\n282\n283\n284\n285\n286\n287\n288\n289\n290\n291\n292\n293\n294\n295\n296\n297\n298\n299\n300\n301\n302\n303\n304\n305\n306\n307\n308\n309\n310\n311\n312\n313\n314\n315\n316\n317\n318\n319\n320\n321\n322\n323\n324\n325\n326\n327\n328\n329\n330\n331\n332\n333\n334\n335\n336\n337\n338\n339\n340\n341\n342\n343\n344\n345\n346\n347\n348\n349\n350\n351\n352\n353\n354\n355\n356\n357\n358\n359\n360\n361\n362\n363\n364\n365\n366\n367\n368\n369\n370\n371\n372\n373\n374\n375\n376\n377\n378\n379\n380\n381\n382\n383\n384\n385\n386\n387\n388\n389\n390\n391\n392\n393\n394\n395\n396\n397\n398\n399\n400','\n',char(10)),'2026-12-30 07:05:10.599053','2026-12-30 07:05:10.636303','{"id":"wnazn5gaautmzgyi","kind":"reply","address":{"thread":"http:default:saved","channel":"saved","persona":false,"extra":{}},"lines":[],"text":"1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n21\n22\n23\n24\n25\n26\n27\n28\n29\n30\n31\n32\n33\n34\n35\n36\n37\n38\n39\n40\n41\n42\n43\n44\n45\n46\n47\n48\n49\n50\n51\n52\n53\n54\n55\n56\n57\n58\n59\n60\n61\n62\n63\n64\n65\n66\n67\n68\n69\n70\n71\n72\n73\n74\n75\n76\n77\n78\n79\n80\n81\n82\n83\n84\n85\n86\n87\n88\n89\n90\n91\n92\n93\n94\n95\n96\n97\n98\n99\n100\n101\n102\n103\n104\n105\n106\n107\n108\n109\n110\n111\n112\n113\n114\n115\n116\n117\n118\n119\n120\n121\n122\n123\n124\n125\n126\n127\n128\n129\n130\n131\n132\n133\n134\n135\n136\n137\n138\n139\n140\n141\n142\n143\n144\n145\n146\n147\n148\n149\n150\n151\n152\n153\n154\n155\n156\n157\n158\n159\n160\n161\n162\n163\n164\n165\n166\n167\n168\n169\n170\n171\n172\n173\n174\n175\n176\n177\n178\n179\n180\n181\n182\n183\n184\n185\n186\n187\n188\n189\n190\n191\n192\n193\n194\n195\n196\n197\n198\n199\n200\n201\n202\n203\n204\n205\n206\n207\n208\n209\n210\n211\n212\n213\n214\n215\n216\n217\n218\n219\n220\n221\n222\n223\n224\n225\n226\n227\n228\n229\n230\n231\n232\n233\n234\n235\n236\n237\n238\n239\n240\n241\n242\n243\n244\n245\n246\n247\n248\n249\n250\n251\n252\n253\n254\n255\n256\n257\n258\n259\n260\n261\n262\n263\n264\n265\n266\n267\n268\n269\n270\n271\n272\n273\n274\n275\n276\n277…","body":"25a0e3a3062457ee33d54d511253872b","choices":[],"answers":["http:default:first"],"outcome":"ok","ticketId":"twx6n4fp6bsyg","persona":{"label":"main"},"fallback":{"thread":"http:default:saved","channel":"saved","persona":false,"extra":{}},"muted":false}',NULL,1);
INSERT INTO writes VALUES('wp663epcia4vtnut',NULL,'receipt','delivered',0,0,NULL,'{"thread":"discord:default:1587728240212967424","channel":"1587728212492812294","message":"1587728240212967424","persona":false,"extra":{"place":"text","guild":"1587728212492812288"}}','','2026-12-30 07:05:11.234859','2026-12-30 07:05:11.234859','{"id":"wp663epcia4vtnut","kind":"receipt","address":{"thread":"discord:default:1587728240212967424","channel":"1587728212492812294","message":"1587728240212967424","persona":false,"extra":{"place":"text","guild":"1587728212492812288"}},"lines":[],"text":"","choices":[],"answers":[],"outcome":"ok","muted":false}',NULL,1);
INSERT INTO writes VALUES('wqk4fh7xo6gaz6ji','txym5az627pm2','notice','delivered',0,0,NULL,'{"thread":"discord:default:1587728240212967424","channel":"1587728240212967424","persona":true,"extra":{"place":"thread","guild":"1587728212492812288","parent":"1587728212492812294"}}','I am listening here for 1d, until <t:1798700700:F>. No mention is needed. Say “stop” to pause me. `/unfocus` leaves, and `/stop` ends the task for good.','2026-12-30 07:05:11.456512','2026-12-30 07:05:11.484188','{"id":"wqk4fh7xo6gaz6ji","kind":"notice","address":{"thread":"discord:default:1587728240212967424","channel":"1587728240212967424","persona":true,"extra":{"place":"thread","guild":"1587728212492812288","parent":"1587728212492812294"}},"phrase":{"key":"intro","params":{"left":"1d","until":"2026-12-31 07:05 UTC","agent":"main","label":"echo 你好; exit 1"}},"lines":[],"text":"","choices":[],"answers":[],"outcome":"ok","ticketId":"txym5az627pm2","muted":false}',NULL,1);
INSERT INTO writes VALUES('wxzo3xlryfsgnzxb','txym5az627pm2','reply','delivered',0,0,NULL,'{"thread":"discord:default:1587728240212967424","channel":"1587728240212967424","persona":true,"extra":{"place":"thread","guild":"1587728212492812288","parent":"1587728212492812294"}}',replace('That failed. Send `/retry` to run it again.\nThe command exited with status 1.\n\n你好','\n',char(10)),'2026-12-30 07:05:11.578902','2026-12-30 07:05:11.668462','{"id":"wxzo3xlryfsgnzxb","kind":"reply","address":{"thread":"discord:default:1587728240212967424","channel":"1587728212492812294","message":"1587728240212967424","persona":false,"extra":{"place":"text","guild":"1587728212492812288"}},"phrase":{"key":"failed","params":{}},"lines":[],"text":"The command exited with status 1.\n\n你好","choices":[],"answers":["discord:default:1587728240212967424"],"outcome":"failed","ticketId":"txym5az627pm2","persona":{"label":"main"},"binding":{"id":"b6vkendayxjup","accountId":"default","channelId":"1587728212492812294","threadId":"1587728240212967424","address":{"thread":"discord:default:1587728240212967424","channel":"1587728240212967424","persona":true,"extra":{"place":"thread","guild":"1587728212492812288","parent":"1587728212492812294"}},"ticketId":"txym5az627pm2","targetKind":"subagent","targetSessionKey":"agent:main:subagent:txym5az627pm2","agentId":"main","label":"main","webhookId":"1587728241311875072","boundBy":"1587728212492812292","boundAt":"2026-12-30T07:05:11.312406Z","expiresAt":"2026-12-31T07:05:11.312406Z","idleHours":0.0},"fallback":{"thread":"discord:default:1587728240212967424","channel":"1587728212492812294","message":"1587728240212967424","persona":false,"extra":{"place":"text","guild":"1587728212492812288"}},"muted":false}',NULL,1);
CREATE TABLE dismissals (
	subject VARCHAR NOT NULL, 
	up_to DATETIME NOT NULL, 
	PRIMARY KEY (subject)
);
INSERT INTO dismissals VALUES('txym5az627pm2','2026-12-30 07:05:11.538950');
CREATE TABLE ticket_links (
	digest VARCHAR NOT NULL, 
	ticket_id VARCHAR NOT NULL, 
	thread VARCHAR NOT NULL, 
	expires_at DATETIME NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO ticket_links VALUES('sqrqahmajfwm7xfclp2sxsxmiweu2xd5zspbabsq','txym5az627pm2','discord:default:1587728240212967424','2026-12-30 08:05:11.609775');
CREATE TABLE search (
	id INTEGER NOT NULL, 
	kind VARCHAR NOT NULL, 
	subject VARCHAR NOT NULL, 
	at DATETIME NOT NULL, 
	source VARCHAR NOT NULL, 
	fate VARCHAR, 
	words TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO search VALUES(1,'trigger','discord:default:1587728240208773120','2026-12-30 07:05:11.170904','discord:default','ignored','bob 1587728212492812293 1587728212492812294 echo not listed');
INSERT INTO search VALUES(2,'trigger','discord:default:1587728240212967424','2026-12-30 07:05:11.186079','discord:default','started','alice 1587728212492812292 1587728212492812294 echo 你好 好 exit 1');
INSERT INTO search VALUES(3,'trigger','http:default:first','2026-12-30 07:05:10.399895','http:default','started','operator saved api seq 400');
INSERT INTO search VALUES(4,'ticket','twx6n4fp6bsyg','2026-12-30 07:05:10.372940','http:default',NULL,'twx6n4fp6bsyg seq 400 main operator saved api 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64 65 66 67 68 69 70 71 72 73 74 75 76 77 78 79 80 81 82 83 84 85 86 87 88 89 90 91 92 93 94 95 96 97 98 99 100 101 102 103 104 105 106 107 108 109 110 111 112 113 114 115 116 117 118 119 120 121 122 123 124 125 126 127 128 129 130 131 132 133 134 135 136 137 138 139 140 141 142 143 144 145 146 147 148 149 150 151 152 153 154 155 156 157 158 159 160 161 162 163 164 165 166 167 168 169 170 171 172 173 174 175 176 177 178 179 180 181 182 183 184 185 186 187 188 189 190 191 192 193 194 195 196 197 198 199 200 201 202 203 204 205 206 207 208 209 210 211 212 213 214 215 216 217 218 219 220 221 222 223 224 225 226 227 228 229 230 231 232 233 234 235 236 237 238 239 240 241 242 243 244 245 246 247 248 249 250 251 252 253 254 255 256 257 258 259 260 261 262 263 264 265 266 267 268 269 270 271 272 273 274 275 276 277 278 279 280 281 282 283 284 285 286 287 288 289 290 291 292 293 294 295 296 297 298 299 300 301 302 303 304 305 306 307 308 309 310 311 312 313 314 315 316 317 318 319 320 321 322 323 324 325 326 327 328 329 330 331 332 333 334 335 336 337 338 339 340 341 342 343 344 345 346 347 348 349 350 351 352 353 354 355 356 357 358 359 360 361 362 363 364 365 366 367 368 369 370 371 372 373 374 375 376 377 378 379 380 381 382 383 384 385 386 387 388 389 390 391 392 393 394 395 396 397 398 399');
INSERT INTO search VALUES(5,'ticket','txym5az627pm2','2026-12-30 07:05:11.107946','discord:default',NULL,'txym5az627pm2 echo 你好 好 exit 1 main alice 1587728212492812292 1587728212492812294 that failed send retry to run it again the command exited with status');
PRAGMA writable_schema=ON;
INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)VALUES('table','search_words','search_words',0,'CREATE VIRTUAL TABLE search_words USING fts5(words, content=search, content_rowid=id, tokenize=ascii, detail=none, columnsize=0)');
CREATE TABLE IF NOT EXISTS 'search_words_data'(id INTEGER PRIMARY KEY, block BLOB);
INSERT INTO search_words_data VALUES(1,X'058340');
INSERT INTO search_words_data VALUES(10,X'000000000105050005010101020101030101040101050101');
INSERT INTO search_words_data VALUES(137438953473,X'0000003a14303135383737323832313234393238313232393301130134010103626f620101046563686f0101066c69737465640101036e6f7401041604060709');
INSERT INTO search_words_data VALUES(274877906945,X'0000004502303102021235383737323832313234393238313232393202130134020105616c6963650201046563686f020203786974020106e4bda0e5a5bd020103e5a5bd020404150408070609');
INSERT INTO search_words_data VALUES(412316860417,X'0000002804303430300301036170690301086f70657261746f7203010573617665640302026571030406060b08');
INSERT INTO search_words_data VALUES(549755813889,X'000006790230310402013004030130040301310403013204030133040301340403013504030136040301370403013804030139040201310403013004030131040301320403013304030134040301350403013604030137040301380403013904020132040301300403013104030132040301330403013404030135040301360403013704030138040301390402013304030130040301310403013204030133040301340403013504030136040301370403013804030139040201340403013004030131040301320403013304030134040301350403013604030137040301380403013904020135040301300403013104030132040301330403013404030135040301360403013704030138040301390402013604030130040301310403013204030133040301340403013504030136040301370403013804030139040201370403013004030131040301320403013304030134040301350403013604030137040301380403013904020138040301300403013104030132040301330403013404030135040301360403013704030138040301390402013904030130040301310403013204030133040301340403013504030136040301370403013804030139040101320402013004030130040301310403013204030133040301340403013504030136040301370403013804030139040201310403013004030131040301320403013304030134040301350403013604030137040301380403013904020132040301300403013104030132040301330403013404030135040301360403013704030138040301390402013304030130040301310403013204030133040301340403013504030136040301370403013804030139040201340403013004030131040301320403013304030134040301350403013604030137040301380403013904020135040301300403013104030132040301330403013404030135040301360403013704030138040301390402013604030130040301310403013204030133040301340403013504030136040301370403013804030139040201370403013004030131040301320403013304030134040301350403013604030137040301380403013904020138040301300403013104030132040301330403013404030135040301360403013704030138040301390402013904030130040301310403013204030133040301340403013504030136040301370403013804030139040101330402013004030130040301310403013204030133040301340403013504030136040301370403013804030139040201310403013004030131040301320403013304030134040301350403013604030137040301380403013904020132040301300403013104030132040301330403013404030135040301360403013704030138040301390402013304030130040301310403013204030133040301340403013504030136040301370403013804030139040201340403013004030131040301320403013304030134040301350403013604030137040301380403013904020135040301300403013104030132040301330403013404030135040301360403013704030138040301390402013604030130040301310403013204030133040301340403013504030136040301370403013804030139040201370403013004030131040301320403013304030134040301350403013604030137040301380403013904020138040301300403013104030132040301330403013404030135040301360403013704030138040301390402013904030130040301310403013204030133040301340403013504030136040301370403013804030139040101340402013004030130040201310402013204020133040201340402013504020136040201370402013804020139040101350402013004020131040201320402013304020134040201350402013604020137040201380402013904010136040201300402013104020132040201330402013404020135040201360402013704020138040201390401013704020130040201310402013204020133040201340402013504020136040201370402013804020139040101380402013004020131040201320402013304020134040201350402013604020137040201380402013904010139040201300402013104020132040201330402013404020135040201360402013704020138040201390401036170690401046d61696e0401086f70657261746f720401057361766564040202657104010d747778366e346670366273796704040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040404040406070b0805');
INSERT INTO search_words_data VALUES(687194767361,X'000000b102303105021235383737323832313234393238313232393205130134050105616761696e0502046c696365050107636f6d6d616e640501046563686f05020378697405050265640501066661696c656405010269740501046d61696e0501057265747279050202756e05010473656e64050205746174757305010474686174050301650502016f05020c78796d35617a363237706d3205010477697468050106e4bda0e5a5bd050103e5a5bd050404150408070a070605090507080507080704040f0709');
CREATE TABLE IF NOT EXISTS 'search_words_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
INSERT INTO search_words_idx VALUES(1,X'',2);
INSERT INTO search_words_idx VALUES(2,X'',2);
INSERT INTO search_words_idx VALUES(3,X'',2);
INSERT INTO search_words_idx VALUES(4,X'',2);
INSERT INTO search_words_idx VALUES(5,X'',2);
CREATE TABLE IF NOT EXISTS 'search_words_config'(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO search_words_config VALUES('version',4);
CREATE TABLE transcripts (
	ticket_id VARCHAR NOT NULL, 
	turn INTEGER NOT NULL, 
	entry INTEGER NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (ticket_id, turn, entry)
);
INSERT INTO transcripts VALUES('twx6n4fp6bsyg',1,1,'{"number":1,"at":"2026-12-30T07:05:10.532076Z","kind":"stdout","text":"1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n21\n22\n23\n24\n25\n26\n27\n28\n29\n30\n31\n32\n33\n34\n35\n36\n37\n38\n39\n40\n41\n42\n43\n44\n45\n46\n47\n48\n49\n50\n51\n52\n53\n54\n55\n56\n57\n58\n59\n60\n61\n62\n63\n64\n65\n66\n67\n68\n69\n70\n71\n72\n73\n74\n75\n76\n77\n78\n79\n80\n81\n82\n83\n84\n85\n86\n87\n88\n89\n90\n91\n92\n93\n94\n95\n96\n97\n98\n99\n100\n101\n102\n103\n104\n105\n106\n107\n108\n109\n110\n111\n112\n113\n114\n115\n116\n117\n118\n119\n120\n121\n122\n123\n124\n125\n126\n127\n128\n129\n130\n131\n132\n133\n134\n135\n136\n137\n138\n139\n140\n141\n142\n143\n144\n145\n146\n147\n148\n149\n150\n151\n152\n153\n154\n155\n156\n157\n158\n159\n160\n161\n162\n163\n164\n165\n166\n167\n168\n169\n170\n171\n172\n173\n174\n175\n176\n177\n178\n179\n180\n181\n182\n183\n184\n185\n186\n187\n188\n189\n190\n191\n192\n193\n194\n195\n196\n197\n198\n199\n200\n201\n202\n203\n204\n205\n206\n207\n208\n209\n210\n211\n212\n213\n214\n215\n216\n217\n218\n219\n220\n221\n222\n223\n224\n225\n226\n227\n228\n229\n230\n231\n232\n233\n234\n235\n236\n237\n238\n239\n240\n241\n242\n243\n244\n245\n246\n247\n248\n249\n250\n251\n252\n253\n254\n255\n256\n257\n258\n259\n260\n261\n262\n263\n264\n265\n266\n267\n268\n269\n270\n271\n272\n273\n274\n275\n276\n277\n278\n279\n280\n281\n282\n283\n284\n285\n286\n287\n288\n289\n290\n291\n292\n293\n294\n295\n296\n297\n298\n299\n300\n301\n302\n303\n304\n305\n306\n307\n308\n309\n310\n311\n312\n313\n314\n315\n316\n317\n318\n319\n320\n321\n322\n323\n324\n325\n326\n327\n328\n329\n330\n331\n332\n333\n334\n335\n336\n337\n338\n339\n340\n341\n342\n343\n344\n345\n346\n347\n348\n349\n350\n351\n352\n353\n354\n355\n356\n357\n358\n359\n360\n361\n362\n363\n364\n365\n366\n367\n368\n369\n370\n371\n372\n373\n374\n375\n376\n377\n378\n379\n380\n381\n382\n383\n384\n385\n386\n387\n388\n389\n390\n391\n392\n393\n394\n395\n396\n397\n398\n399\n400\n"}');
INSERT INTO transcripts VALUES('txym5az627pm2',1,1,'{"number":1,"at":"2026-12-30T07:05:11.518519Z","kind":"stdout","text":"你好\n"}');
CREATE TABLE checkpoints (
	ticket_id VARCHAR NOT NULL, 
	folder VARCHAR NOT NULL, 
	turn INTEGER NOT NULL, 
	problem TEXT, 
	body TEXT, 
	of_turn BLOB, 
	of_ticket BLOB, 
	bundle BLOB, 
	PRIMARY KEY (ticket_id, folder, turn)
);
INSERT INTO checkpoints VALUES('txym5az627pm2','.',1,NULL,'{"repo":"web","title":"acme/web","url":"https://github.com/acme/web","folder":".","branch":"work","base":"main","start":"1111111111111111111111111111111111111111","head":"1111111111111111111111111111111111111111","work":"1111111111111111111111111111111111111111","refs":{},"unpushed":false,"hasBundle":false,"leftOut":[],"leftOutCount":0,"withSecrets":[],"squashed":false,"changed":{"files":1,"added":1,"removed":0}}',X'7801ab562a49ccc9a954b2aa564acbcc492d56b232d4514a4c49494d01b38a5273f3cb406c835a1d9882e86aa582c4920c252ba5bcfc12a00e1da5e292c49252a056a846ec06e8282565e6251601ad4a4bcc294ed50119920c3245fbc9de054f97ee8dc953aa8dad05002c7e30c7',X'7801ab562a49ccc9a954b2aa564acbcc492d56b232d4514a4c49494d01b38a5273f3cb406c835a1d9882e86aa582c4920c252ba5bcfc12a00e1da5e292c49252a056a846ec06e8282565e6251601ad4a4bcc294ed50119920c3245fbc9de054f97ee8dc953aa8dad05002c7e30c7',X'');
CREATE TABLE pull_requests (
	thread VARCHAR NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (thread)
);
INSERT INTO pull_requests VALUES('github:default:acme/web#1','{"thread":"github:default:acme/web#1","name":"acme/web#1","title":"Add notes","link":"https://github.com/acme/web/pull/1","state":"open","checks":[]}');
CREATE TABLE assessments (
	id VARCHAR NOT NULL, 
	sender VARCHAR NOT NULL, 
	started_at DATETIME NOT NULL, 
	input_tokens BIGINT NOT NULL, 
	output_tokens BIGINT NOT NULL, 
	cost_usd FLOAT, 
	PRIMARY KEY (id)
);
INSERT INTO assessments VALUES('76af1db8e03346f098e134d587ebb41d','discord:default:1587728212492812292','2026-12-30 07:05:11.795204',100,20,NULL);
CREATE TABLE memories (
	number INTEGER NOT NULL, 
	scope VARCHAR NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO memories VALUES(1,'discord:default:1587728212492812294','{"number":1,"scope":"discord:default:1587728212492812294","text":"We use pnpm.","sender":"discord:default:1587728212492812292","senderName":"alice","at":"2026-12-30T07:05:11.790156Z"}');
CREATE TABLE proposals (
	id VARCHAR NOT NULL, 
	ticket_id VARCHAR NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO proposals VALUES('abcdefgh','txym5az627pm2','{"id":"abcdefgh","ticketId":"txym5az627pm2","agent":"main","at":"2026-12-30T07:05:11.786384Z","job":{"label":"Open pull requests","cron":"0 9 * * mon-fri","timeZone":"UTC","task":"echo none"}}');
CREATE TABLE jobs (
	id VARCHAR NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO jobs VALUES('chat.abcdefgh','{"label":"Open pull requests","cron":"0 9 * * mon-fri","timeZone":"UTC","task":"echo none","id":"chat.abcdefgh","agent":"main","owner":{"id":"1587728212492812292","name":"alice","kind":"person","roles":["role:1587728212492812288"]},"source":"discord:default","channel":"1587728212492812294","places":["1587728212492812294"],"correlation":[],"direct":false,"public":false,"createdAt":"2026-12-30T07:05:11.786384Z"}');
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
CREATE INDEX ix_tickets_agent_created ON tickets (agent, created_at, phase, id);
CREATE INDEX ix_ticket_links_ticket_id ON ticket_links (ticket_id);
CREATE INDEX ix_triggers_unindexed ON triggers (id) WHERE is_indexed IS NULL;
CREATE INDEX ix_dispositions_unindexed ON dispositions (id) WHERE is_indexed IS NULL;
CREATE INDEX ix_tickets_unindexed ON tickets (id) WHERE is_indexed IS NULL;
CREATE INDEX ix_writes_unindexed ON writes (id) WHERE is_indexed IS NULL;
CREATE INDEX ix_search_subject ON search (subject);
CREATE INDEX ix_search_order ON search (kind, at, subject, source, fate);
CREATE TRIGGER search_added AFTER INSERT ON search BEGIN INSERT INTO search_words (rowid, words) VALUES (new.id, new.words); END;
CREATE TRIGGER search_removed AFTER DELETE ON search BEGIN INSERT INTO search_words (search_words, rowid, words) VALUES ('delete', old.id, old.words); END;
CREATE INDEX ix_assignments_spend_by ON assignments (started_at, sender, repo, input_tokens, output_tokens, cost_usd);
CREATE INDEX ix_assessments_started_at ON assessments (started_at);
CREATE INDEX ix_memories_scope ON memories (scope);
CREATE INDEX ix_proposals_ticket_id ON proposals (ticket_id);
PRAGMA writable_schema=OFF;
COMMIT;
