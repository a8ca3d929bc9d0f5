CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.answers (
    trigger_id character varying NOT NULL,
    write_id character varying NOT NULL
);
CREATE TABLE public.assessments (
    id character varying NOT NULL,
    sender character varying NOT NULL,
    started_at timestamp with time zone NOT NULL,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cost_usd double precision
);
CREATE TABLE public.assignments (
    id character varying NOT NULL,
    ticket_id character varying NOT NULL,
    number integer NOT NULL,
    state character varying NOT NULL,
    ending character varying,
    agent character varying,
    sender character varying,
    host character varying,
    session_id character varying,
    inputs text NOT NULL,
    report text,
    status_address text,
    status_message_id character varying,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cost_usd double precision,
    started_at timestamp with time zone,
    ended_at timestamp with time zone,
    steered text,
    repo character varying
);
CREATE TABLE public.bindings (
    thread character varying NOT NULL,
    source character varying NOT NULL,
    ticket_id character varying NOT NULL,
    expires_at timestamp with time zone,
    body text NOT NULL
);
CREATE TABLE public.blobs (
    id character varying NOT NULL,
    ticket_id character varying NOT NULL,
    created_at timestamp with time zone NOT NULL,
    content bytea NOT NULL
);
CREATE TABLE public.checkpoints (
    ticket_id character varying NOT NULL,
    folder character varying NOT NULL,
    turn integer NOT NULL,
    problem text,
    body text,
    of_turn bytea,
    of_ticket bytea,
    bundle bytea
);
CREATE TABLE public.decisions (
    id character varying NOT NULL,
    trigger_id character varying NOT NULL,
    kind character varying NOT NULL,
    ticket_id character varying,
    would_accept boolean NOT NULL,
    at timestamp with time zone NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.dismissals (
    subject character varying NOT NULL,
    up_to timestamp with time zone NOT NULL
);
CREATE TABLE public.dispositions (
    id character varying NOT NULL,
    trigger_id character varying NOT NULL,
    kind character varying NOT NULL,
    reason character varying NOT NULL,
    ticket_id character varying,
    at timestamp with time zone NOT NULL,
    body text NOT NULL,
    is_indexed boolean
);
CREATE TABLE public.jobs (
    id character varying NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.leases (
    source character varying NOT NULL,
    holder character varying NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    up boolean NOT NULL,
    detail text NOT NULL,
    changed_at timestamp with time zone NOT NULL
);
CREATE TABLE public.memories (
    number integer NOT NULL,
    scope character varying NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.notes (
    source character varying NOT NULL,
    key character varying NOT NULL,
    value text NOT NULL
);
CREATE TABLE public.places (
    place character varying NOT NULL,
    number integer NOT NULL
);
CREATE TABLE public.policies (
    seq integer NOT NULL,
    version character varying NOT NULL,
    origin character varying NOT NULL,
    applied_at timestamp with time zone NOT NULL,
    announced boolean NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.positions (
    source character varying NOT NULL,
    stream character varying NOT NULL,
    "position" bigint NOT NULL
);
CREATE TABLE public.posts (
    key character varying NOT NULL,
    write_id character varying NOT NULL,
    source character varying NOT NULL,
    lane character varying NOT NULL,
    thread character varying NOT NULL,
    ticket_id character varying,
    message_id character varying,
    begun_at timestamp with time zone NOT NULL
);
CREATE TABLE public.proposals (
    id character varying NOT NULL,
    ticket_id character varying NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.pruned (
    digest character varying NOT NULL,
    pruned_at timestamp with time zone NOT NULL
);
CREATE TABLE public.pull_requests (
    thread character varying NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.search (
    id bigint NOT NULL,
    kind character varying NOT NULL,
    subject character varying NOT NULL,
    at timestamp with time zone NOT NULL,
    source character varying NOT NULL,
    fate character varying,
    words text NOT NULL
);
CREATE SEQUENCE public.search_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.search_id_seq OWNED BY public.search.id;
CREATE TABLE public.subscriptions (
    thread character varying NOT NULL,
    ticket_id character varying NOT NULL,
    source character varying NOT NULL,
    kind character varying NOT NULL
);
CREATE TABLE public.threads (
    key character varying NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.ticket_links (
    digest character varying NOT NULL,
    ticket_id character varying NOT NULL,
    thread character varying NOT NULL,
    expires_at timestamp with time zone NOT NULL
);
CREATE TABLE public.tickets (
    id character varying NOT NULL,
    revision integer NOT NULL,
    place character varying NOT NULL,
    number integer NOT NULL,
    label character varying NOT NULL,
    agent character varying NOT NULL,
    sender character varying NOT NULL,
    phase character varying NOT NULL,
    attention boolean NOT NULL,
    failed boolean NOT NULL,
    parent_id character varying,
    closed boolean NOT NULL,
    created_at timestamp with time zone NOT NULL,
    changed_at timestamp with time zone NOT NULL,
    body text NOT NULL,
    is_indexed boolean
);
CREATE TABLE public.transcripts (
    ticket_id character varying NOT NULL,
    turn integer NOT NULL,
    entry integer NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.triggers (
    id character varying NOT NULL,
    source character varying NOT NULL,
    thread character varying NOT NULL,
    place character varying NOT NULL,
    sender character varying NOT NULL,
    message_id character varying,
    link character varying,
    refers_to character varying,
    at timestamp with time zone NOT NULL,
    received_at timestamp with time zone NOT NULL,
    claim character varying,
    deleted boolean NOT NULL,
    charged boolean NOT NULL,
    body text NOT NULL,
    is_indexed boolean
);
CREATE TABLE public.writes (
    id character varying NOT NULL,
    ticket_id character varying,
    kind character varying NOT NULL,
    status character varying NOT NULL,
    held boolean NOT NULL,
    attempts integer NOT NULL,
    error text,
    address text NOT NULL,
    text text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone,
    body text NOT NULL,
    cause text,
    is_indexed boolean
);
ALTER TABLE ONLY public.search ALTER COLUMN id SET DEFAULT nextval('public.search_id_seq'::regclass);
INSERT INTO public.alembic_version VALUES ('0002');
INSERT INTO public.answers VALUES ('http:default:first', 'wnazn5gaautmzgyi');
INSERT INTO public.answers VALUES ('discord:default:1587728261541003265', 'wkkfi7cct2o552en');
INSERT INTO public.assessments VALUES ('b13b500ba7cc4a93b3f6d1d95942edb1', 'discord:default:1587728251101380612', '2026-12-30 21:05:16.978097+14', 100, 20, NULL);
INSERT INTO public.assignments VALUES ('twx6n4fp6bsyg/1', 'twx6n4fp6bsyg', 1, 'ended', 'finished', 'main', 'http:default:operator', 'machine-7ecc67', NULL, '["http:default:first"]', '{"kind":"ready","text":"1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n21\n22\n23\n24\n25\n26\n27\n28\n29\n30\n31\n32\n33\n34\n35\n36\n37\n38\n39\n40\n41\n42\n43\n44\n45\n46\n47\n48\n49\n50\n51\n52\n53\n54\n55\n56\n57\n58\n59\n60\n61\n62\n63\n64\n65\n66\n67\n68\n69\n70\n71\n72\n73\n74\n75\n76\n77\n78\n79\n80\n81\n82\n83\n84\n85\n86\n87\n88\n89\n90\n91\n92\n93\n94\n95\n96\n97\n98\n99\n100\n101\n102\n103\n104\n105\n106\n107\n108\n109\n110\n111\n112\n113\n114\n115\n116\n117\n118\n119\n120\n121\n122\n123\n124\n125\n126\n127\n128\n129\n130\n131\n132\n133\n134\n135\n136\n137\n138\n139\n140\n141\n142\n143\n144\n145\n146\n147\n148\n149\n150\n151\n152\n153\n154\n155\n156\n157\n158\n159\n160\n161\n162\n163\n164\n165\n166\n167\n168\n169\n170\n171\n172\n173\n174\n175\n176\n177\n178\n179\n180\n181\n182\n183\n184\n185\n186\n187\n188\n189\n190\n191\n192\n193\n194\n195\n196\n197\n198\n199\n200\n201\n202\n203\n204\n205\n206\n207\n208\n209\n210\n211\n212\n213\n214\n215\n216\n217\n218\n219\n220\n221\n222\n223\n224\n225\n226\n227\n228\n229\n230\n231\n232\n233\n234\n235\n236\n237\n238\n239\n240\n241\n242\n243\n244\n245\n246\n247\n248\n249\n250\n251\n252\n253\n254\n255\n256\n257\n258\n259\n260\n261\n262\n263\n264\n265\n266\n267\n268\n269\n270\n271\n272\n273\n274\n275\n276\n277…","body":"25a0e3a3062457ee33d54d511253872b","inPassing":false,"unread":false}', NULL, NULL, 0, 0, NULL, '2026-12-30 21:05:15.591457+14', '2026-12-30 21:05:15.638443+14', NULL, NULL);
INSERT INTO public.assignments VALUES ('tyz2sxm23vls3/1', 'tyz2sxm23vls3', 1, 'ended', 'finished', 'main', 'discord:default:1587728251101380612', 'machine-7ecc67', NULL, '["discord:default:1587728261541003265"]', '{"kind":"failed","text":"The command exited with status 1.\n\n你好","inPassing":false,"unread":false}', NULL, NULL, 0, 0, NULL, '2026-12-30 21:05:16.618107+14', '2026-12-30 21:05:16.719924+14', NULL, NULL);
INSERT INTO public.bindings VALUES ('discord:default:1587728261541003265', 'discord:default', 'tyz2sxm23vls3', '2026-12-31 21:05:16.452403+14', '{"id":"bun4iz4f7iw3q","accountId":"default","channelId":"1587728251101380614","threadId":"1587728261541003265","address":{"thread":"discord:default:1587728261541003265","channel":"1587728261541003265","persona":true,"extra":{"place":"thread","guild":"1587728251101380608","parent":"1587728251101380614"}},"ticketId":"tyz2sxm23vls3","targetKind":"subagent","targetSessionKey":"agent:main:subagent:tyz2sxm23vls3","agentId":"main","label":"main","webhookId":"1587728262887374848","boundBy":"1587728251101380612","boundAt":"2026-12-30T07:05:16.452403Z","expiresAt":"2026-12-31T07:05:16.452403Z","idleHours":0.0}');
INSERT INTO public.blobs VALUES ('25a0e3a3062457ee33d54d511253872b', 'twx6n4fp6bsyg', '2026-12-30 21:05:15.620769+14', '\x310a320a330a340a350a360a370a380a390a31300a31310a31320a31330a31340a31350a31360a31370a31380a31390a32300a32310a32320a32330a32340a32350a32360a32370a32380a32390a33300a33310a33320a33330a33340a33350a33360a33370a33380a33390a34300a34310a34320a34330a34340a34350a34360a34370a34380a34390a35300a35310a35320a35330a35340a35350a35360a35370a35380a35390a36300a36310a36320a36330a36340a36350a36360a36370a36380a36390a37300a37310a37320a37330a37340a37350a37360a37370a37380a37390a38300a38310a38320a38330a38340a38350a38360a38370a38380a38390a39300a39310a39320a39330a39340a39350a39360a39370a39380a39390a3130300a3130310a3130320a3130330a3130340a3130350a3130360a3130370a3130380a3130390a3131300a3131310a3131320a3131330a3131340a3131350a3131360a3131370a3131380a3131390a3132300a3132310a3132320a3132330a3132340a3132350a3132360a3132370a3132380a3132390a3133300a3133310a3133320a3133330a3133340a3133350a3133360a3133370a3133380a3133390a3134300a3134310a3134320a3134330a3134340a3134350a3134360a3134370a3134380a3134390a3135300a3135310a3135320a3135330a3135340a3135350a3135360a3135370a3135380a3135390a3136300a3136310a3136320a3136330a3136340a3136350a3136360a3136370a3136380a3136390a3137300a3137310a3137320a3137330a3137340a3137350a3137360a3137370a3137380a3137390a3138300a3138310a3138320a3138330a3138340a3138350a3138360a3138370a3138380a3138390a3139300a3139310a3139320a3139330a3139340a3139350a3139360a3139370a3139380a3139390a3230300a3230310a3230320a3230330a3230340a3230350a3230360a3230370a3230380a3230390a3231300a3231310a3231320a3231330a3231340a3231350a3231360a3231370a3231380a3231390a3232300a3232310a3232320a3232330a3232340a3232350a3232360a3232370a3232380a3232390a3233300a3233310a3233320a3233330a3233340a3233350a3233360a3233370a3233380a3233390a3234300a3234310a3234320a3234330a3234340a3234350a3234360a3234370a3234380a3234390a3235300a3235310a3235320a3235330a3235340a3235350a3235360a3235370a3235380a3235390a3236300a3236310a3236320a3236330a3236340a3236350a3236360a3236370a3236380a3236390a3237300a3237310a3237320a3237330a3237340a3237350a3237360a3237370a3237380a3237390a3238300a3238310a3238320a3238330a3238340a3238350a3238360a3238370a3238380a3238390a3239300a3239310a3239320a3239330a3239340a3239350a3239360a3239370a3239380a3239390a3330300a3330310a3330320a3330330a3330340a3330350a3330360a3330370a3330380a3330390a3331300a3331310a3331320a3331330a3331340a3331350a3331360a3331370a3331380a3331390a3332300a3332310a3332320a3332330a3332340a3332350a3332360a3332370a3332380a3332390a3333300a3333310a3333320a3333330a3333340a3333350a3333360a3333370a3333380a3333390a3334300a3334310a3334320a3334330a3334340a3334350a3334360a3334370a3334380a3334390a3335300a3335310a3335320a3335330a3335340a3335350a3335360a3335370a3335380a3335390a3336300a3336310a3336320a3336330a3336340a3336350a3336360a3336370a3336380a3336390a3337300a3337310a3337320a3337330a3337340a3337350a3337360a3337370a3337380a3337390a3338300a3338310a3338320a3338330a3338340a3338350a3338360a3338370a3338380a3338390a3339300a3339310a3339320a3339330a3339340a3339350a3339360a3339370a3339380a3339390a343030');
INSERT INTO public.checkpoints VALUES ('tyz2sxm23vls3', '.', 1, NULL, '{"repo":"web","title":"acme/web","url":"https://github.com/acme/web","folder":".","branch":"work","base":"main","start":"1111111111111111111111111111111111111111","head":"1111111111111111111111111111111111111111","work":"1111111111111111111111111111111111111111","refs":{},"unpushed":false,"hasBundle":false,"leftOut":[],"leftOutCount":0,"withSecrets":[],"squashed":false,"changed":{"files":1,"added":1,"removed":0}}', '\x7801ab562a49ccc9a954b2aa564acbcc492d56b232d4514a4c49494d01b38a5273f3cb406c835a1d9882e86aa582c4920c252ba5bcfc12a00e1da5e292c49252a056a846ec06e8282565e6251601ad4a4bcc294ed50119920c3245fbc9de054f97ee8dc953aa8dad05002c7e30c7', '\x7801ab562a49ccc9a954b2aa564acbcc492d56b232d4514a4c49494d01b38a5273f3cb406c835a1d9882e86aa582c4920c252ba5bcfc12a00e1da5e292c49252a056a846ec06e8282565e6251601ad4a4bcc294ed50119920c3245fbc9de054f97ee8dc953aa8dad05002c7e30c7', '\x');
INSERT INTO public.decisions VALUES ('dzpos5ji6yp4n', 'http:default:first', 'accept', 'twx6n4fp6bsyg', false, '2026-12-30 21:05:15.420457+14', '{"id":"dzpos5ji6yp4n","kind":"accept","thread":"http:default:saved","triggerId":"http:default:first","policyVersion":"xs22doj4of","reason":{"key":"accepted_explicit","params":{}},"at":"2026-12-30T07:05:15.420457Z","ticketId":"twx6n4fp6bsyg","matchedRules":[],"wouldAccept":false}');
INSERT INTO public.decisions VALUES ('dot6fwomgmfyh', 'discord:default:1587728261541003265', 'accept', 'tyz2sxm23vls3', false, '2026-12-30 21:05:16.234723+14', '{"id":"dot6fwomgmfyh","kind":"accept","thread":"discord:default:1587728261541003265","triggerId":"discord:default:1587728261541003265","policyVersion":"xs22doj4of","reason":{"key":"accepted_explicit","params":{}},"at":"2026-12-30T07:05:16.234723Z","ticketId":"tyz2sxm23vls3","matchedRules":[],"wouldAccept":false}');
INSERT INTO public.dismissals VALUES ('tyz2sxm23vls3', '2026-12-30 21:05:16.73036+14');
INSERT INTO public.dispositions VALUES ('bwts46hyjh2zdlsa62nk', 'http:default:first', 'evaluated', 'accepted_explicit', 'twx6n4fp6bsyg', '2026-12-30 21:05:15.420457+14', '{"id":"bwts46hyjh2zdlsa62nk","triggerId":"http:default:first","thread":"http:default:saved","kind":"evaluated","reason":{"key":"accepted_explicit","params":{}},"at":"2026-12-30T07:05:15.420457Z","standing":{"policyVersion":"xs22doj4of","listed":true,"strength":"explicit","reason":{"key":"gate_listed_addressed","params":{}},"agent":"main","routed":false,"agents":["main"],"barredRepos":[],"guests":"wake"},"ticketId":"twx6n4fp6bsyg","decisionId":"dzpos5ji6yp4n","used":true}', true);
INSERT INTO public.dispositions VALUES ('ik265tgebudkiu7tgplc', 'discord:default:1587728261541003264', 'filtered', 'gate_unlisted_addressed_ignored', NULL, '2026-12-30 21:05:16.206482+14', '{"id":"ik265tgebudkiu7tgplc","triggerId":"discord:default:1587728261541003264","thread":"discord:default:1587728261541003264","kind":"filtered","reason":{"key":"gate_unlisted_addressed_ignored","params":{"key":"channels.discord","id":"1587728251101380613"}},"at":"2026-12-30T07:05:16.206482Z","standing":{"policyVersion":"xs22doj4of","listed":false,"reason":{"key":"gate_unlisted_addressed_ignored","params":{"key":"channels.discord","id":"1587728251101380613"}},"agent":"main","routed":false,"agents":["main"],"barredRepos":[],"guests":"wake"},"used":false}', true);
INSERT INTO public.dispositions VALUES ('humsnjzzxqrdgw4z4xkr', 'discord:default:1587728261541003265', 'evaluated', 'accepted_explicit', 'tyz2sxm23vls3', '2026-12-30 21:05:16.234723+14', '{"id":"humsnjzzxqrdgw4z4xkr","triggerId":"discord:default:1587728261541003265","thread":"discord:default:1587728261541003265","kind":"evaluated","reason":{"key":"accepted_explicit","params":{}},"at":"2026-12-30T07:05:16.234723Z","standing":{"policyVersion":"xs22doj4of","listed":true,"strength":"explicit","reason":{"key":"gate_listed_addressed","params":{}},"agent":"main","routed":false,"agents":["main"],"barredRepos":[],"guests":"wake"},"ticketId":"tyz2sxm23vls3","decisionId":"dot6fwomgmfyh","used":true}', true);
INSERT INTO public.jobs VALUES ('chat.abcdefgh', '{"label":"Open pull requests","cron":"0 9 * * mon-fri","timeZone":"UTC","task":"echo none","id":"chat.abcdefgh","agent":"main","owner":{"id":"1587728251101380612","name":"alice","kind":"person","roles":["role:1587728251101380608"]},"source":"discord:default","channel":"1587728251101380614","places":["1587728251101380614"],"correlation":[],"direct":false,"public":false,"createdAt":"2026-12-30T07:05:16.964388Z"}');
INSERT INTO public.leases VALUES ('discord:default', 'machine/8d9d8255-3f87-4f49-8ebb-a4492bb81836/4026531836/16993/30183db3', '2026-12-30 21:05:17.050704+14', false, 'The gateway has stopped.', '2026-12-30 21:05:17.050704+14');
INSERT INTO public.memories VALUES (1, 'discord:default:1587728251101380614', '{"number":1,"scope":"discord:default:1587728251101380614","text":"We use pnpm.","sender":"discord:default:1587728251101380612","senderName":"alice","at":"2026-12-30T07:05:16.971088Z"}');
INSERT INTO public.notes VALUES ('on the way/http:default:operator', 'http:default:c45ca400a7ab4fa99ad79402894d0aeb', '2026-12-30T07:05:14.428894+00:00 2026-12-30T07:05:14.388820+00:00');
INSERT INTO public.notes VALUES ('on the way/http:default:operator', 'http:default:first', '2026-12-30T07:05:15.402688+00:00 2026-12-30T07:05:15.385835+00:00');
INSERT INTO public.notes VALUES ('on the way/discord:default:1587728251101380613', 'discord:default:1587728261541003264', '2026-12-30T07:05:16.147456+00:00 2026-12-30T07:05:16.116000+00:00');
INSERT INTO public.notes VALUES ('on the way/discord:default:1587728251101380612', 'discord:default:1587728261541003265', '2026-12-30T07:05:16.181394+00:00 2026-12-30T07:05:16.116000+00:00');
INSERT INTO public.notes VALUES ('discord:default', 'thread-title:1587728261541003265', '{"title":{"name":"echo 你好; exit 1","channel":"#general","link":"https://discord.com/channels/1587728251101380608/1587728261541003265"},"readAt":"2026-12-30T07:05:16.695818Z"}');
INSERT INTO public.notes VALUES ('schedule:default', 'jobs-changed', '2026-12-30T07:05:16.975004+00:00');
INSERT INTO public.notes VALUES ('discord:default', 'host:backoff', '{"failures":0}');
INSERT INTO public.places VALUES ('http:default:api', 1);
INSERT INTO public.policies VALUES (1, 'xs22doj4of', 'config', '2026-12-30 21:05:14.020961+14', true, '{"acceptMode":"observe","rules":[],"agents":[{"id":"main","allowAgents":[]}],"sources":{"http:default":{"allowFrom":["operator"],"allowBots":[],"admission":{"listedUnaddressed":"inferred","unlistedAddressed":"ignore","unlistedUnaddressed":"ignore"},"routes":[]},"discord:default":{"allowFrom":["1587728251101380612"],"allowBots":[],"admission":{"listedUnaddressed":"inferred","unlistedAddressed":"ignore","unlistedUnaddressed":"ignore"},"routes":[]}},"repos":[]}');
INSERT INTO public.positions VALUES ('discord:default', 'start', 1587728253504716800);
INSERT INTO public.positions VALUES ('discord:default', '1587728251101380614', 1587728261541003265);
INSERT INTO public.posts VALUES ('xnevcj3dme33yckdhgzszhn5', 'wnazn5gaautmzgyi', 'http:default', 'http:default:saved', 'http:default:saved', 'twx6n4fp6bsyg', 'xnevcj3dme33yckdhgzszhn5', '2026-12-30 21:05:15.726214+14');
INSERT INTO public.posts VALUES ('t5bpyycg5in46id7e6o44uzj', 'wpafe74xhdprjesh', 'discord:default', 'discord:default:1587728261541003265', 'discord:default:1587728261541003265', 'tyz2sxm23vls3', '1587728263755595776', '2026-12-30 21:05:16.628896+14');
INSERT INTO public.posts VALUES ('j5enh2yv2kx2ydknnx2fzejj', 'wkkfi7cct2o552en', 'discord:default', 'discord:default:1587728261541003265', 'discord:default:1587728261541003265', 'tyz2sxm23vls3', '1587728264506376192', '2026-12-30 21:05:16.818304+14');
INSERT INTO public.proposals VALUES ('abcdefgh', 'tyz2sxm23vls3', '{"id":"abcdefgh","ticketId":"tyz2sxm23vls3","agent":"main","at":"2026-12-30T07:05:16.964388Z","job":{"label":"Open pull requests","cron":"0 9 * * mon-fri","timeZone":"UTC","task":"echo none"}}');
INSERT INTO public.pruned VALUES ('cfxub6zyhwhjwgyjt42zaefu', '2026-12-30 21:05:15.331416+14');
INSERT INTO public.pull_requests VALUES ('github:default:acme/web#1', '{"thread":"github:default:acme/web#1","name":"acme/web#1","title":"Add notes","link":"https://github.com/acme/web/pull/1","state":"open","checks":[]}');
INSERT INTO public.search VALUES (1, 'trigger', 'http:default:first', '2026-12-30 21:05:15.436533+14', 'http:default', 'started', 'operator saved api seq 400');
INSERT INTO public.search VALUES (2, 'trigger', 'discord:default:1587728261541003264', '2026-12-30 21:05:16.246791+14', 'discord:default', 'ignored', 'bob 1587728251101380613 1587728251101380614 echo not listed');
INSERT INTO public.search VALUES (3, 'trigger', 'discord:default:1587728261541003265', '2026-12-30 21:05:16.273976+14', 'discord:default', 'started', 'alice 1587728251101380612 1587728251101380614 echo 你好 好 exit 1');
INSERT INTO public.search VALUES (4, 'ticket', 'twx6n4fp6bsyg', '2026-12-30 21:05:15.420457+14', 'http:default', NULL, 'twx6n4fp6bsyg seq 400 main operator saved api 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64 65 66 67 68 69 70 71 72 73 74 75 76 77 78 79 80 81 82 83 84 85 86 87 88 89 90 91 92 93 94 95 96 97 98 99 100 101 102 103 104 105 106 107 108 109 110 111 112 113 114 115 116 117 118 119 120 121 122 123 124 125 126 127 128 129 130 131 132 133 134 135 136 137 138 139 140 141 142 143 144 145 146 147 148 149 150 151 152 153 154 155 156 157 158 159 160 161 162 163 164 165 166 167 168 169 170 171 172 173 174 175 176 177 178 179 180 181 182 183 184 185 186 187 188 189 190 191 192 193 194 195 196 197 198 199 200 201 202 203 204 205 206 207 208 209 210 211 212 213 214 215 216 217 218 219 220 221 222 223 224 225 226 227 228 229 230 231 232 233 234 235 236 237 238 239 240 241 242 243 244 245 246 247 248 249 250 251 252 253 254 255 256 257 258 259 260 261 262 263 264 265 266 267 268 269 270 271 272 273 274 275 276 277 278 279 280 281 282 283 284 285 286 287 288 289 290 291 292 293 294 295 296 297 298 299 300 301 302 303 304 305 306 307 308 309 310 311 312 313 314 315 316 317 318 319 320 321 322 323 324 325 326 327 328 329 330 331 332 333 334 335 336 337 338 339 340 341 342 343 344 345 346 347 348 349 350 351 352 353 354 355 356 357 358 359 360 361 362 363 364 365 366 367 368 369 370 371 372 373 374 375 376 377 378 379 380 381 382 383 384 385 386 387 388 389 390 391 392 393 394 395 396 397 398 399');
INSERT INTO public.search VALUES (5, 'ticket', 'tyz2sxm23vls3', '2026-12-30 21:05:16.234723+14', 'discord:default', NULL, 'tyz2sxm23vls3 echo 你好 好 exit 1 main alice 1587728251101380612 1587728251101380614 that failed send retry to run it again the command exited with status');
INSERT INTO public.subscriptions VALUES ('http:default:saved', 'twx6n4fp6bsyg', 'http:default', 'origin');
INSERT INTO public.subscriptions VALUES ('discord:default:1587728261541003265', 'tyz2sxm23vls3', 'discord:default', 'origin');
INSERT INTO public.threads VALUES ('http:default:saved', '{"revision":1,"subscriptions":[{"ticket":{"id":"twx6n4fp6bsyg","revision":0,"label":"seq 400","agent":"main","sessionKey":"agent:main:subagent:twx6n4fp6bsyg","sender":"http:default:operator","phase":"starting","mode":"run","place":"http:default:api","revoked":false},"kind":"origin"}],"decisions":[{"id":"dzpos5ji6yp4n","kind":"accept","thread":"http:default:saved","triggerId":"http:default:first","policyVersion":"xs22doj4of","reason":{"key":"accepted_explicit","params":{}},"at":"2026-12-30T07:05:15.420457Z","ticketId":"twx6n4fp6bsyg","matchedRules":[],"wouldAccept":false}],"shelved":[],"activeAt":"2026-12-30T07:05:15.420457Z"}');
INSERT INTO public.threads VALUES ('discord:default:1587728261541003265', '{"revision":2,"subscriptions":[{"ticket":{"id":"tyz2sxm23vls3","revision":1,"label":"echo 你好; exit 1","agent":"main","sessionKey":"agent:main:subagent:tyz2sxm23vls3","sender":"discord:default:1587728251101380612","phase":"starting","mode":"session","place":"discord:default:1587728251101380614","revoked":false},"kind":"origin"}],"binding":{"id":"bun4iz4f7iw3q","accountId":"default","channelId":"1587728251101380614","threadId":"1587728261541003265","address":{"thread":"discord:default:1587728261541003265","channel":"1587728261541003265","persona":true,"extra":{"place":"thread","guild":"1587728251101380608","parent":"1587728251101380614"}},"ticketId":"tyz2sxm23vls3","targetKind":"subagent","targetSessionKey":"agent:main:subagent:tyz2sxm23vls3","agentId":"main","label":"main","webhookId":"1587728262887374848","boundBy":"1587728251101380612","boundAt":"2026-12-30T07:05:16.452403Z","expiresAt":"2026-12-31T07:05:16.452403Z","idleHours":0.0},"decisions":[{"id":"dot6fwomgmfyh","kind":"accept","thread":"discord:default:1587728261541003265","triggerId":"discord:default:1587728261541003265","policyVersion":"xs22doj4of","reason":{"key":"accepted_explicit","params":{}},"at":"2026-12-30T07:05:16.234723Z","ticketId":"tyz2sxm23vls3","matchedRules":[],"wouldAccept":false}],"shelved":[],"activeAt":"2026-12-30T07:05:16.499612Z"}');
INSERT INTO public.ticket_links VALUES ('wks5cobbib254nqhrivwvtnf7pp55sxm3z737phz', 'tyz2sxm23vls3', 'discord:default:1587728261541003265', '2026-12-30 22:05:16.843095+14');
INSERT INTO public.tickets VALUES ('twx6n4fp6bsyg', 6, 'http:default:api', 2, 'seq 400', 'main', 'http:default:operator', 'ended', false, false, NULL, true, '2026-12-30 21:05:15.420457+14', '2026-12-30 21:05:15.649393+14', '{"id":"twx6n4fp6bsyg","revision":6,"label":"seq 400","agent":{"id":"main","executor":"command","persona":{"label":"main"},"rerun":false,"models":[]},"terms":{"cleanupAfterHours":0.0001,"idleEndHours":336.0,"maxChildren":5,"maxSpawnDepth":1,"heartbeatSeconds":30.0,"hostPatienceSeconds":600.0,"historyEvents":800,"hooks":[],"hasRepos":false},"mandate":{"policyVersion":"xs22doj4of","scope":"seq 400","strength":"explicit","matchedRules":[],"sender":{"id":"operator","name":"operator","kind":"person","roles":[]},"source":"http:default","via":"HTTP API","triggerId":"http:default:first","addressed":true,"places":["saved","api"],"grantedAt":"2026-12-30T07:05:15.420457Z"},"mandateStanding":"valid","checkedPolicy":"xs22doj4of","decisions":["dzpos5ji6yp4n"],"request":{"id":"http:default:first","kind":"message","threads":["http:default:saved"],"places":["saved","api"],"actor":{"id":"operator","name":"operator","kind":"person","roles":[]},"text":"seq 400","at":"2026-12-30T07:05:15.385835Z","via":"HTTP API","replyTo":{"thread":"http:default:saved","channel":"saved","persona":false,"extra":{}},"messageId":"first","addressed":true,"aimedElsewhere":false,"direct":false,"public":false,"options":[],"onlyAReply":false,"context":[],"attachments":[],"closes":false,"routine":false,"heldUntil":"2026-12-31T07:05:15.385835Z","muted":false,"clipped":false,"hasFiles":false},"mode":"run","threadWanted":"no","bindingTerms":{"enabled":true,"ttlHours":24.0,"idleHours":0.0,"spawnSubagentSessions":false},"repoSettled":false,"phase":"ended","createdAt":"2026-12-30T07:05:15.420457Z","changedAt":"2026-12-30T07:05:15.649393Z","rested":"ended","stoppedAfterEnd":false,"cleaned":true,"inputs":[],"running":[],"retryable":[],"steered":[],"signs":{},"seen":["http:default:first"],"assignments":1,"lastRun":1,"cutOffs":0,"misfires":0,"handedOverAt":0,"renewedAt":0,"botTurns":0,"hostGone":false,"grants":[],"lastReport":{"kind":"ready","text":"1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n21\n22\n23\n24\n25\n26\n27\n28\n29\n30\n31\n32\n33\n34\n35\n36\n37\n38\n39\n40\n41\n42\n43\n44\n45\n46\n47\n48\n49\n50\n51\n52\n53\n54\n55\n56\n57\n58\n59\n60\n61\n62\n63\n64\n65\n66\n67\n68\n69\n70\n71\n72\n73\n74\n75\n76\n77\n78\n79\n80\n81\n82\n83\n84\n85\n86\n87\n88\n89\n90\n91\n92\n93\n94\n95\n96\n97\n98\n99\n100\n101\n102\n103\n104\n105\n106\n107\n108\n109\n110\n111\n112\n113\n114\n115\n116\n117\n118\n119\n120\n121\n122\n123\n124\n125\n126\n127\n128\n129\n130\n131\n132\n133\n134\n135\n136\n137\n138\n139\n140\n141\n142\n143\n144\n145\n146\n147\n148\n149\n150\n151\n152\n153\n154\n155\n156\n157\n158\n159\n160\n161\n162\n163\n164\n165\n166\n167\n168\n169\n170\n171\n172\n173\n174\n175\n176\n177\n178\n179\n180\n181\n182\n183\n184\n185\n186\n187\n188\n189\n190\n191\n192\n193\n194\n195\n196\n197\n198\n199\n200\n201\n202\n203\n204\n205\n206\n207\n208\n209\n210\n211\n212\n213\n214\n215\n216\n217\n218\n219\n220\n221\n222\n223\n224\n225\n226\n227\n228\n229\n230\n231\n232\n233\n234\n235\n236\n237\n238\n239\n240\n241\n242\n243\n244\n245\n246\n247\n248\n249\n250\n251\n252\n253\n254\n255\n256\n257\n258\n259\n260\n261\n262\n263\n264\n265\n266\n267\n268\n269\n270\n271\n272\n273\n274\n275\n276\n277…","body":"25a0e3a3062457ee33d54d511253872b","inPassing":false,"unread":false},"subscriptions":{"http:default:saved":"origin"},"awaited":[],"children":[],"parentTold":false,"writes":1,"endings":1}', true);
INSERT INTO public.tickets VALUES ('tyz2sxm23vls3', 7, 'discord:default:1587728251101380614', 1, 'echo 你好; exit 1', 'main', 'discord:default:1587728251101380612', 'blocked', false, false, NULL, false, '2026-12-30 21:05:16.234723+14', '2026-12-30 21:05:16.73036+14', '{"id":"tyz2sxm23vls3","revision":7,"label":"echo 你好; exit 1","agent":{"id":"main","executor":"command","persona":{"label":"main"},"rerun":false,"models":[]},"terms":{"cleanupAfterHours":0.0001,"idleEndHours":336.0,"maxChildren":5,"maxSpawnDepth":1,"heartbeatSeconds":30.0,"hostPatienceSeconds":600.0,"historyEvents":800,"hooks":[],"hasRepos":false},"mandate":{"policyVersion":"xs22doj4of","scope":"echo 你好; exit 1","strength":"explicit","matchedRules":[],"sender":{"id":"1587728251101380612","name":"alice","kind":"person","roles":["role:1587728251101380608"]},"source":"discord:default","via":"live event","triggerId":"discord:default:1587728261541003265","addressed":true,"places":["1587728251101380614"],"grantedAt":"2026-12-30T07:05:16.234723Z"},"mandateStanding":"valid","checkedPolicy":"xs22doj4of","decisions":["dot6fwomgmfyh"],"request":{"id":"discord:default:1587728261541003265","kind":"message","threads":["discord:default:1587728261541003265","discord:default:1587728251101380614"],"places":["1587728251101380614"],"actor":{"id":"1587728251101380612","name":"alice","kind":"person","roles":["role:1587728251101380608"]},"text":"echo 你好; exit 1","at":"2026-12-30T07:05:16.116000Z","via":"live event","replyTo":{"thread":"discord:default:1587728261541003265","channel":"1587728251101380614","message":"1587728261541003265","persona":false,"extra":{"place":"text","guild":"1587728251101380608"}},"messageId":"1587728261541003265","link":"https://discord.com/channels/1587728251101380608/1587728251101380614/1587728261541003265","addressed":true,"aimedElsewhere":false,"direct":false,"public":false,"options":[],"onlyAReply":false,"context":[],"attachments":[],"closes":false,"routine":false,"muted":false,"clipped":false,"hasFiles":false},"mode":"session","threadWanted":"if_possible","bindingTerms":{"enabled":true,"ttlHours":24.0,"idleHours":0.0,"spawnSubagentSessions":true},"repoSettled":false,"phase":"blocked","createdAt":"2026-12-30T07:05:16.234723Z","changedAt":"2026-12-30T07:05:16.730360Z","rested":"blocked","stoppedAfterEnd":false,"cleaned":false,"inputs":[],"running":[],"retryable":[{"id":"discord:default:1587728261541003265","kind":"trigger","trigger":{"id":"discord:default:1587728261541003265","kind":"message","threads":["discord:default:1587728261541003265","discord:default:1587728251101380614"],"places":["1587728251101380614"],"actor":{"id":"1587728251101380612","name":"alice","kind":"person","roles":["role:1587728251101380608"]},"text":"echo 你好; exit 1","at":"2026-12-30T07:05:16.116000Z","via":"live event","replyTo":{"thread":"discord:default:1587728261541003265","channel":"1587728251101380614","message":"1587728261541003265","persona":false,"extra":{"place":"text","guild":"1587728251101380608"}},"messageId":"1587728261541003265","link":"https://discord.com/channels/1587728251101380608/1587728251101380614/1587728261541003265","addressed":true,"aimedElsewhere":false,"direct":false,"public":false,"options":[],"onlyAReply":false,"context":[],"attachments":[],"closes":false,"routine":false,"muted":false,"clipped":false,"hasFiles":false},"authority":true,"wakes":true,"unread":false,"followed":false}],"steered":[],"signs":{},"seen":["discord:default:1587728261541003265"],"assignments":1,"lastRun":1,"cutOffs":0,"misfires":0,"handedOverAt":0,"renewedAt":0,"botTurns":0,"host":"machine-7ecc67","hostGone":false,"grants":[],"lastReport":{"kind":"failed","text":"The command exited with status 1.\n\n你好","inPassing":false,"unread":false},"subscriptions":{"discord:default:1587728261541003265":"origin"},"awaited":[],"binding":{"id":"bun4iz4f7iw3q","accountId":"default","channelId":"1587728251101380614","threadId":"1587728261541003265","address":{"thread":"discord:default:1587728261541003265","channel":"1587728261541003265","persona":true,"extra":{"place":"thread","guild":"1587728251101380608","parent":"1587728251101380614"}},"ticketId":"tyz2sxm23vls3","targetKind":"subagent","targetSessionKey":"agent:main:subagent:tyz2sxm23vls3","agentId":"main","label":"main","webhookId":"1587728262887374848","boundBy":"1587728251101380612","boundAt":"2026-12-30T07:05:16.452403Z","expiresAt":"2026-12-31T07:05:16.452403Z","idleHours":0.0},"children":[],"parentTold":false,"writes":1,"endings":0}', true);
INSERT INTO public.transcripts VALUES ('twx6n4fp6bsyg', 1, 1, '{"number":1,"at":"2026-12-30T07:05:15.615255Z","kind":"stdout","text":"1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n21\n22\n23\n24\n25\n26\n27\n28\n29\n30\n31\n32\n33\n34\n35\n36\n37\n38\n39\n40\n41\n42\n43\n44\n45\n46\n47\n48\n49\n50\n51\n52\n53\n54\n55\n56\n57\n58\n59\n60\n61\n62\n63\n64\n65\n66\n67\n68\n69\n70\n71\n72\n73\n74\n75\n76\n77\n78\n79\n80\n81\n82\n83\n84\n85\n86\n87\n88\n89\n90\n91\n92\n93\n94\n95\n96\n97\n98\n99\n100\n101\n102\n103\n104\n105\n106\n107\n108\n109\n110\n111\n112\n113\n114\n115\n116\n117\n118\n119\n120\n121\n122\n123\n124\n125\n126\n127\n128\n129\n130\n131\n132\n133\n134\n135\n136\n137\n138\n139\n140\n141\n142\n143\n144\n145\n146\n147\n148\n149\n150\n151\n152\n153\n154\n155\n156\n157\n158\n159\n160\n161\n162\n163\n164\n165\n166\n167\n168\n169\n170\n171\n172\n173\n174\n175\n176\n177\n178\n179\n180\n181\n182\n183\n184\n185\n186\n187\n188\n189\n190\n191\n192\n193\n194\n195\n196\n197\n198\n199\n200\n201\n202\n203\n204\n205\n206\n207\n208\n209\n210\n211\n212\n213\n214\n215\n216\n217\n218\n219\n220\n221\n222\n223\n224\n225\n226\n227\n228\n229\n230\n231\n232\n233\n234\n235\n236\n237\n238\n239\n240\n241\n242\n243\n244\n245\n246\n247\n248\n249\n250\n251\n252\n253\n254\n255\n256\n257\n258\n259\n260\n261\n262\n263\n264\n265\n266\n267\n268\n269\n270\n271\n272\n273\n274\n275\n276\n277\n278\n279\n280\n281\n282\n283\n284\n285\n286\n287\n288\n289\n290\n291\n292\n293\n294\n295\n296\n297\n298\n299\n300\n301\n302\n303\n304\n305\n306\n307\n308\n309\n310\n311\n312\n313\n314\n315\n316\n317\n318\n319\n320\n321\n322\n323\n324\n325\n326\n327\n328\n329\n330\n331\n332\n333\n334\n335\n336\n337\n338\n339\n340\n341\n342\n343\n344\n345\n346\n347\n348\n349\n350\n351\n352\n353\n354\n355\n356\n357\n358\n359\n360\n361\n362\n363\n364\n365\n366\n367\n368\n369\n370\n371\n372\n373\n374\n375\n376\n377\n378\n379\n380\n381\n382\n383\n384\n385\n386\n387\n388\n389\n390\n391\n392\n393\n394\n395\n396\n397\n398\n399\n400\n"}');
INSERT INTO public.transcripts VALUES ('tyz2sxm23vls3', 1, 1, '{"number":1,"at":"2026-12-30T07:05:16.656282Z","kind":"stdout","text":"你好\n"}');
INSERT INTO public.triggers VALUES ('http:default:first', 'http:default', 'http:default:saved', 'http:default:api', 'http:default:operator', 'first', NULL, NULL, '2026-12-30 21:05:15.385835+14', '2026-12-30 21:05:15.436533+14', '754b6aca-ab9c-4d28-8ae9-df2dbf42bc13/1', false, false, '{"id":"http:default:first","kind":"message","threads":["http:default:saved"],"places":["saved","api"],"actor":{"id":"operator","name":"operator","kind":"person","roles":[]},"text":"seq 400","at":"2026-12-30T07:05:15.385835Z","via":"HTTP API","replyTo":{"thread":"http:default:saved","channel":"saved","persona":false,"extra":{}},"messageId":"first","addressed":true,"aimedElsewhere":false,"direct":false,"public":false,"options":[],"onlyAReply":false,"context":[],"attachments":[],"closes":false,"routine":false,"heldUntil":"2026-12-31T07:05:15.385835Z","muted":false,"clipped":false,"hasFiles":false}', true);
INSERT INTO public.triggers VALUES ('discord:default:1587728261541003264', 'discord:default', 'discord:default:1587728261541003264', 'discord:default:1587728251101380614', 'discord:default:1587728251101380613', '1587728261541003264', 'https://discord.com/channels/1587728251101380608/1587728251101380614/1587728261541003264', NULL, '2026-12-30 21:05:16.116+14', '2026-12-30 21:05:16.246791+14', 'ffcd8309-96f7-478f-ad11-ee2b30e44448/1', false, false, '{"id":"discord:default:1587728261541003264","kind":"message","threads":["discord:default:1587728261541003264","discord:default:1587728251101380614"],"places":["1587728251101380614"],"actor":{"id":"1587728251101380613","name":"bob","kind":"person","roles":["role:1587728251101380608"]},"text":"echo not listed","at":"2026-12-30T07:05:16.116000Z","via":"live event","replyTo":{"thread":"discord:default:1587728261541003264","channel":"1587728251101380614","message":"1587728261541003264","persona":false,"extra":{"place":"text","guild":"1587728251101380608"}},"messageId":"1587728261541003264","link":"https://discord.com/channels/1587728251101380608/1587728251101380614/1587728261541003264","addressed":true,"aimedElsewhere":false,"direct":false,"public":false,"options":[],"onlyAReply":false,"context":[],"attachments":[],"closes":false,"routine":false,"muted":false,"clipped":false,"hasFiles":false}', true);
INSERT INTO public.triggers VALUES ('discord:default:1587728261541003265', 'discord:default', 'discord:default:1587728261541003265', 'discord:default:1587728251101380614', 'discord:default:1587728251101380612', '1587728261541003265', 'https://discord.com/channels/1587728251101380608/1587728251101380614/1587728261541003265', NULL, '2026-12-30 21:05:16.116+14', '2026-12-30 21:05:16.273976+14', '042aad0d-e50a-4159-960d-b412ab1e2fbe/1', false, false, '{"id":"discord:default:1587728261541003265","kind":"message","threads":["discord:default:1587728261541003265","discord:default:1587728251101380614"],"places":["1587728251101380614"],"actor":{"id":"1587728251101380612","name":"alice","kind":"person","roles":["role:1587728251101380608"]},"text":"echo 你好; exit 1","at":"2026-12-30T07:05:16.116000Z","via":"live event","replyTo":{"thread":"discord:default:1587728261541003265","channel":"1587728251101380614","message":"1587728261541003265","persona":false,"extra":{"place":"text","guild":"1587728251101380608"}},"messageId":"1587728261541003265","link":"https://discord.com/channels/1587728251101380608/1587728251101380614/1587728261541003265","addressed":true,"aimedElsewhere":false,"direct":false,"public":false,"options":[],"onlyAReply":false,"context":[],"attachments":[],"closes":false,"routine":false,"muted":false,"clipped":false,"hasFiles":false}', true);
INSERT INTO public.writes VALUES ('wjtl43l5h356n5ew', NULL, 'receipt', 'delivered', false, 0, NULL, '{"thread":"discord:default:1587728261541003265","channel":"1587728251101380614","message":"1587728261541003265","persona":false,"extra":{"place":"text","guild":"1587728251101380608"}}', '', '2026-12-30 21:05:16.346383+14', '2026-12-30 21:05:16.346383+14', '{"id":"wjtl43l5h356n5ew","kind":"receipt","address":{"thread":"discord:default:1587728261541003265","channel":"1587728251101380614","message":"1587728261541003265","persona":false,"extra":{"place":"text","guild":"1587728251101380608"}},"lines":[],"text":"","choices":[],"answers":[],"outcome":"ok","muted":false}', NULL, true);
INSERT INTO public.writes VALUES ('wnazn5gaautmzgyi', 'twx6n4fp6bsyg', 'reply', 'delivered', false, 0, NULL, '{"thread":"http:default:saved","channel":"saved","persona":false,"extra":{}}', '1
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
400', '2026-12-30 21:05:15.699093+14', '2026-12-30 21:05:15.738308+14', '{"id":"wnazn5gaautmzgyi","kind":"reply","address":{"thread":"http:default:saved","channel":"saved","persona":false,"extra":{}},"lines":[],"text":"1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n21\n22\n23\n24\n25\n26\n27\n28\n29\n30\n31\n32\n33\n34\n35\n36\n37\n38\n39\n40\n41\n42\n43\n44\n45\n46\n47\n48\n49\n50\n51\n52\n53\n54\n55\n56\n57\n58\n59\n60\n61\n62\n63\n64\n65\n66\n67\n68\n69\n70\n71\n72\n73\n74\n75\n76\n77\n78\n79\n80\n81\n82\n83\n84\n85\n86\n87\n88\n89\n90\n91\n92\n93\n94\n95\n96\n97\n98\n99\n100\n101\n102\n103\n104\n105\n106\n107\n108\n109\n110\n111\n112\n113\n114\n115\n116\n117\n118\n119\n120\n121\n122\n123\n124\n125\n126\n127\n128\n129\n130\n131\n132\n133\n134\n135\n136\n137\n138\n139\n140\n141\n142\n143\n144\n145\n146\n147\n148\n149\n150\n151\n152\n153\n154\n155\n156\n157\n158\n159\n160\n161\n162\n163\n164\n165\n166\n167\n168\n169\n170\n171\n172\n173\n174\n175\n176\n177\n178\n179\n180\n181\n182\n183\n184\n185\n186\n187\n188\n189\n190\n191\n192\n193\n194\n195\n196\n197\n198\n199\n200\n201\n202\n203\n204\n205\n206\n207\n208\n209\n210\n211\n212\n213\n214\n215\n216\n217\n218\n219\n220\n221\n222\n223\n224\n225\n226\n227\n228\n229\n230\n231\n232\n233\n234\n235\n236\n237\n238\n239\n240\n241\n242\n243\n244\n245\n246\n247\n248\n249\n250\n251\n252\n253\n254\n255\n256\n257\n258\n259\n260\n261\n262\n263\n264\n265\n266\n267\n268\n269\n270\n271\n272\n273\n274\n275\n276\n277…","body":"25a0e3a3062457ee33d54d511253872b","choices":[],"answers":["http:default:first"],"outcome":"ok","ticketId":"twx6n4fp6bsyg","persona":{"label":"main"},"fallback":{"thread":"http:default:saved","channel":"saved","persona":false,"extra":{}},"muted":false}', NULL, true);
INSERT INTO public.writes VALUES ('wpafe74xhdprjesh', 'tyz2sxm23vls3', 'notice', 'delivered', false, 0, NULL, '{"thread":"discord:default:1587728261541003265","channel":"1587728261541003265","persona":true,"extra":{"place":"thread","guild":"1587728251101380608","parent":"1587728251101380614"}}', 'I am listening here for 1d, until <t:1798700700:F>. No mention is needed. Say “stop” to pause me. `/unfocus` leaves, and `/stop` ends the task for good.', '2026-12-30 21:05:16.599799+14', '2026-12-30 21:05:16.660525+14', '{"id":"wpafe74xhdprjesh","kind":"notice","address":{"thread":"discord:default:1587728261541003265","channel":"1587728261541003265","persona":true,"extra":{"place":"thread","guild":"1587728251101380608","parent":"1587728251101380614"}},"phrase":{"key":"intro","params":{"left":"1d","until":"2026-12-31 07:05 UTC","agent":"main","label":"echo 你好; exit 1"}},"lines":[],"text":"","choices":[],"answers":[],"outcome":"ok","ticketId":"tyz2sxm23vls3","muted":false}', NULL, true);
INSERT INTO public.writes VALUES ('wkkfi7cct2o552en', 'tyz2sxm23vls3', 'reply', 'delivered', false, 0, NULL, '{"thread":"discord:default:1587728261541003265","channel":"1587728261541003265","persona":true,"extra":{"place":"thread","guild":"1587728251101380608","parent":"1587728251101380614"}}', 'That failed. Send `/retry` to run it again.
The command exited with status 1.
你好', '2026-12-30 21:05:16.773554+14', '2026-12-30 21:05:16.88269+14', '{"id":"wkkfi7cct2o552en","kind":"reply","address":{"thread":"discord:default:1587728261541003265","channel":"1587728251101380614","message":"1587728261541003265","persona":false,"extra":{"place":"text","guild":"1587728251101380608"}},"phrase":{"key":"failed","params":{}},"lines":[],"text":"The command exited with status 1.\n\n你好","choices":[],"answers":["discord:default:1587728261541003265"],"outcome":"failed","ticketId":"tyz2sxm23vls3","persona":{"label":"main"},"binding":{"id":"bun4iz4f7iw3q","accountId":"default","channelId":"1587728251101380614","threadId":"1587728261541003265","address":{"thread":"discord:default:1587728261541003265","channel":"1587728261541003265","persona":true,"extra":{"place":"thread","guild":"1587728251101380608","parent":"1587728251101380614"}},"ticketId":"tyz2sxm23vls3","targetKind":"subagent","targetSessionKey":"agent:main:subagent:tyz2sxm23vls3","agentId":"main","label":"main","webhookId":"1587728262887374848","boundBy":"1587728251101380612","boundAt":"2026-12-30T07:05:16.452403Z","expiresAt":"2026-12-31T07:05:16.452403Z","idleHours":0.0},"fallback":{"thread":"discord:default:1587728261541003265","channel":"1587728251101380614","message":"1587728261541003265","persona":false,"extra":{"place":"text","guild":"1587728251101380608"}},"muted":false}', NULL, true);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.answers
    ADD CONSTRAINT answers_pkey PRIMARY KEY (trigger_id, write_id);
ALTER TABLE ONLY public.assessments
    ADD CONSTRAINT assessments_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.assignments
    ADD CONSTRAINT assignments_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.bindings
    ADD CONSTRAINT bindings_pkey PRIMARY KEY (thread);
ALTER TABLE ONLY public.blobs
    ADD CONSTRAINT blobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.checkpoints
    ADD CONSTRAINT checkpoints_pkey PRIMARY KEY (ticket_id, folder, turn);
ALTER TABLE ONLY public.decisions
    ADD CONSTRAINT decisions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.dismissals
    ADD CONSTRAINT dismissals_pkey PRIMARY KEY (subject);
ALTER TABLE ONLY public.dispositions
    ADD CONSTRAINT dispositions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (source);
ALTER TABLE ONLY public.memories
    ADD CONSTRAINT memories_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.notes
    ADD CONSTRAINT notes_pkey PRIMARY KEY (source, key);
ALTER TABLE ONLY public.places
    ADD CONSTRAINT places_pkey PRIMARY KEY (place);
ALTER TABLE ONLY public.policies
    ADD CONSTRAINT policies_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.positions
    ADD CONSTRAINT positions_pkey PRIMARY KEY (source, stream);
ALTER TABLE ONLY public.posts
    ADD CONSTRAINT posts_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.proposals
    ADD CONSTRAINT proposals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.pruned
    ADD CONSTRAINT pruned_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.pull_requests
    ADD CONSTRAINT pull_requests_pkey PRIMARY KEY (thread);
ALTER TABLE ONLY public.search
    ADD CONSTRAINT search_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.subscriptions
    ADD CONSTRAINT subscriptions_pkey PRIMARY KEY (thread, ticket_id);
ALTER TABLE ONLY public.threads
    ADD CONSTRAINT threads_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.ticket_links
    ADD CONSTRAINT ticket_links_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.tickets
    ADD CONSTRAINT tickets_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.transcripts
    ADD CONSTRAINT transcripts_pkey PRIMARY KEY (ticket_id, turn, entry);
ALTER TABLE ONLY public.triggers
    ADD CONSTRAINT triggers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.writes
    ADD CONSTRAINT writes_pkey PRIMARY KEY (id);
CREATE INDEX ix_answers_write_id ON public.answers USING btree (write_id);
CREATE INDEX ix_assessments_started_at ON public.assessments USING btree (started_at);
CREATE INDEX ix_assignments_spend ON public.assignments USING btree (started_at, input_tokens, output_tokens, cost_usd);
CREATE INDEX ix_assignments_spend_by ON public.assignments USING btree (started_at, sender, repo, input_tokens, output_tokens, cost_usd);
CREATE INDEX ix_assignments_state ON public.assignments USING btree (state);
CREATE INDEX ix_assignments_status ON public.assignments USING btree (status_address) WHERE (status_address IS NOT NULL);
CREATE INDEX ix_assignments_ticket_id ON public.assignments USING btree (ticket_id);
CREATE INDEX ix_bindings_ticket_id ON public.bindings USING btree (ticket_id);
CREATE INDEX ix_blobs_ticket_id ON public.blobs USING btree (ticket_id);
CREATE INDEX ix_decisions_at ON public.decisions USING btree (at);
CREATE INDEX ix_decisions_ticket_id ON public.decisions USING btree (ticket_id);
CREATE INDEX ix_decisions_trigger_id ON public.decisions USING btree (trigger_id);
CREATE INDEX ix_decisions_would_accept_at ON public.decisions USING btree (would_accept, at);
CREATE INDEX ix_dispositions_kind_at ON public.dispositions USING btree (kind, at);
CREATE INDEX ix_dispositions_ticket_id ON public.dispositions USING btree (ticket_id);
CREATE INDEX ix_dispositions_trigger_id ON public.dispositions USING btree (trigger_id);
CREATE INDEX ix_dispositions_unindexed ON public.dispositions USING btree (id) WHERE (is_indexed IS NULL);
CREATE INDEX ix_memories_scope ON public.memories USING btree (scope);
CREATE INDEX ix_policies_version ON public.policies USING btree (version);
CREATE INDEX ix_posts_lane_begun ON public.posts USING btree (lane, begun_at);
CREATE INDEX ix_posts_message_id ON public.posts USING btree (message_id);
CREATE INDEX ix_posts_write_id ON public.posts USING btree (write_id);
CREATE INDEX ix_proposals_ticket_id ON public.proposals USING btree (ticket_id);
CREATE INDEX ix_search_order ON public.search USING btree (kind, at, subject, source, fate);
CREATE INDEX ix_search_subject ON public.search USING btree (subject);
CREATE INDEX ix_subscriptions_source ON public.subscriptions USING btree (source);
CREATE INDEX ix_subscriptions_ticket_id ON public.subscriptions USING btree (ticket_id);
CREATE INDEX ix_ticket_links_ticket_id ON public.ticket_links USING btree (ticket_id);
CREATE INDEX ix_tickets_agent_created ON public.tickets USING btree (agent, created_at, phase, id);
CREATE INDEX ix_tickets_created_at ON public.tickets USING btree (created_at);
CREATE INDEX ix_tickets_failed_created ON public.tickets USING btree (failed, created_at);
CREATE INDEX ix_tickets_parent_id ON public.tickets USING btree (parent_id);
CREATE INDEX ix_tickets_phase_changed ON public.tickets USING btree (phase, changed_at);
CREATE INDEX ix_tickets_phase_created ON public.tickets USING btree (phase, created_at);
CREATE UNIQUE INDEX ix_tickets_place_number ON public.tickets USING btree (place, number);
CREATE INDEX ix_tickets_unindexed ON public.tickets USING btree (id) WHERE (is_indexed IS NULL);
CREATE INDEX ix_triggers_link ON public.triggers USING btree (link);
CREATE INDEX ix_triggers_message_id ON public.triggers USING btree (message_id);
CREATE INDEX ix_triggers_place_at ON public.triggers USING btree (place, at);
CREATE INDEX ix_triggers_received_at ON public.triggers USING btree (received_at);
CREATE INDEX ix_triggers_refers_to ON public.triggers USING btree (refers_to);
CREATE INDEX ix_triggers_sender_received ON public.triggers USING btree (sender, received_at);
CREATE INDEX ix_triggers_source_received ON public.triggers USING btree (source, received_at);
CREATE INDEX ix_triggers_thread_at ON public.triggers USING btree (thread, at);
CREATE INDEX ix_triggers_unindexed ON public.triggers USING btree (id) WHERE (is_indexed IS NULL);
CREATE INDEX ix_writes_created_at ON public.writes USING btree (created_at);
CREATE INDEX ix_writes_status ON public.writes USING btree (status);
CREATE INDEX ix_writes_ticket_id ON public.writes USING btree (ticket_id);
CREATE INDEX ix_writes_unindexed ON public.writes USING btree (id) WHERE (is_indexed IS NULL);
CREATE INDEX search_words ON public.search USING gin (array_to_tsvector(string_to_array(words, ' '::text)));
