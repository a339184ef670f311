// The English that the rules know. Each list is comma-separated, in lower case and without apostrophes, and an
// entry may be a small regular expression. `_` stands for quoted text or code. A line may break after a comma or
// a bar; anywhere else the break stands for one space.

const list = (entries: string): string[] => entries.trim().split(/,\s+/);
const anyOf = (entries: string): string =>
  `(?:${list(entries)
    .join('|')
    .replace(/\|\n\s*/g, '|')
    .replace(/\s+/g, ' ')})`;
const starts = (entries: string): RegExp => new RegExp(`^${anyOf(entries)}(?: |$)`);
const contains = (entries: string): RegExp => new RegExp(`(?:^| )${anyOf(entries)}(?: |$)`);
const is = (entries: string): RegExp => new RegExp(`^${anyOf(entries)}$`);

// Spelling

export const SHORTHAND = new Map(
  list(`u=you, ya=you, ur=your, r=are, pls=please, plz=please, plse=please, pl=please, thx=thanks, ty=thanks,
  wat=what, wut=what, wht=what, whats=what is, wats=what is, hows=how is, wheres=where is, whos=who is,
  whys=why is, whyd=why did, hw=how, wy=why, wher=where, wich=which, dose=does, ad=add, fx=fix, mak=make,
  teh=the, cud=could, wanna=want to, gotta=need to, lemme=let me, gimme=give me, id=i would, im=i am, ive=i have,
  youd=you would, itd=it would, wed=we would, dnt=dont, w/o=without, readonly=read-only, rm=remove,
  impliment=implement, refacter=refactor, wtf=what, b4=before`).map(
    (pair) => pair.split('=') as [string, string],
  ),
);

/** The words that are still recognised after one typo of the fingers. */
export const OFTEN_MISTYPED =
  list(`add, build, create, implement, fix, debug, refactor, update, change, modify,
  delete, remove, migrate, optimize, optimise, write, rename, replace, make, move, convert, upgrade, install,
  revert, extract, rewrite, disable, enable, generate, increase, configure, simplify, explain, review, check,
  look, explore, understand, summarize, describe, what, where, which, when, why, how, does, please, can, could,
  would, you, dont, anything, without, thanks, hello`);

/** Real words that are one typo away from those. */
export const NOT_MISTYPED = list(
  `crate, cold, wold, were, here, tanks, hell, who, wrote, concert, rite, heck`,
);

// Verbs

const REPAIR = `fix, patch, repair, refactor, debug, correct, resolve, solve, address,
  sort (?:it|this|that|them) out`;
export const REPAIRS = starts(
  `${REPAIR}, rename, replace, migrate, implement, optimi[sz]e, rewrite, simplify`,
);
export const REPAIRS_IT = starts(`${anyOf(REPAIR)}(?: (?:it|this|that|them|these|those)|(?: please)?$)`);

/** Verbs that order a change whatever their object. */
const CHANGE = `${REPAIR}, add, build, create, implement, update, change, modify, delete, remove, migrate,
  optimi[sz]e, write, set up, setup, make, rename, replace, rewrite, rework, redo, undo, revert, roll ?back,
  move, convert, upgrade, downgrade, bump, install, uninstall, extract, split, swap, switch, enable, disable,
  generate, increase, decrease, reduce, raise, lower, configure, simplify, improve, clean, cleanup, tidy,
  get rid of, rip out, take out, strip, drop, put, insert, append, prepend, introduce, integrate, wire, hook,
  scaffold, apply, adjust, tweak, edit, alter, amend, revise, reword, rephrase, extend, expand, shrink, shorten,
  tighten, loosen, relax, harden, speed up, speed \\S+ up, turn, combine, consolidate, unify, decouple, dedupe,
  deduplicate, deprecate, eliminate, prevent, allow, expose, hide, wrap, pin, restore, restructure,
  reorgani[sz]e, organi[sz]e, reorder, redesign, reformat, memoi[sz]e, moderni[sz]e, normali[sz]e,
  standardi[sz]e, saniti[sz]e, paralleli[sz]e, parameteri[sz]e, locali[sz]e, internationali[sz]e, dockeri[sz]e,
  containeri[sz]e, initiali[sz]e, centrali[sz]e, modulari[sz]e, customi[sz]e, seriali[sz]e, minify, paginate,
  debounce, encrypt, annotate, automate, translate, comment out, uncomment, factor out, pull out, break up,
  flesh out, fill in, stub out, sort out, get rid, nuke, kill, purge, prune, trim, flatten, enforce, restrict,
  ensure, inject, embed, persist, lazy[ -]load, hard-?code, rate[ -]limit, backport, develop, code up, whip up,
  throw in, bring back, finish, center, centre, align, resize, silence, suppress, use(?! cases?),
  support(?! for), handle, validate, retry, rethrow, throw, reject, require, include, ignore, disallow, define,
  declare, compress, throttle, redact, truncate, preload, prefetch, attach, connect, retire, capitali[sz]e,
  avoid, isolate, teach (?:the|it), alphabeti[sz]e, encapsulate, squash(?= it$| the bug), populate, regenerate,
  overhaul, revamp, spin up, have (?:the|it|each|every)(?! .*(?:been|ed)(?: |$)),
  get(?= (?:the|it|this|them) .*(?:to \\S+|ed up$)), stop \\S+ing, stop(?= .+ from ),
  let (?:the )?(?!me |us |s )\\S+s, exclude, ditch, scrap, swap out, break(?= .+ (?:into |up$|apart$)),
  pull(?= .+ (?:into|out) ?), take(?= .+ out(?: of|$)), roll(?= .+ back), set(?= .+ (?:to|up)),
  get(?= .+ (?:working|passing|green|fixed|to pass|to work|to compile|building|compiling)),
  give(?= (?:the|each|every|all) .+ an? ), show(?= an? .+ (?:when|while|if|after|on) ), bring(?= .+ up to date)`;

/** Verbs that are as often nouns, and order a change only with a clear object. */
const CHANGE_OR_NOUN = `set, cache, log, sort, filter, import, export, document, format, return, catch, store,
  save, send, pass, limit, cap, merge, port, inline, mock, stub, seed, style, display, render, redirect, escape,
  hash, guard, protect, secure, lock, block, skip, mark, flag, group, batch, index, copy, duplicate, separate,
  register, emit, load, parse, cover, type, lint, polish, cut, clear, reset, refresh, sync, default, keep, point,
  route, mask, round, pad, indent, double, halve, flip, toggle, bundle, vendor, bootstrap, complete, instrument,
  await, gitignore, wipe, archive, lowercase, stick`;

export const CHANGE_VERBS = starts(`(?:re-?|un-?|auto-?)?${anyOf(CHANGE)}`);
export const CHANGE_VERBS_OR_NOUNS = starts(`(?:re-?|un-?|auto-?)?${anyOf(CHANGE_OR_NOUN)}`);

/** Verbs whose object may hold a verb of its own: "make login work". */
export const TAKES_A_CLAUSE = starts(`make, ensure, implement, let`);

const WH = `what, why, how, where, when, which, who, whose, whether`;
const REPLY = anyOf(`poem, haiku, joke, essay, analogy, metaphor, quiz, argument, prediction, recommendation,
  assessment, summary, gist, primer, intro, refresher, outline, report, review, status, lowdown, big picture,
  overview, explanation, rundown, breakdown, recap, tldr, tl dr, comparison, walkthrough, write-?up, list,
  description, estimate, tour, opinion, guess, case, analysis, example, idea, answer, sense, table, diagram,
  picture, understanding, mental model, pros and cons`);

export const ANSWER_VERBS = starts(`tell, show me, show us, show ${anyOf(WH)}, show the(?! .* (?:in|on) the ),
  list, summari[sz]e, sum up, describe, compare, count, name (?:the|all|every|some), outline, recap, remind me,
  teach me, enlighten me, let me know, answer, clarify, locate, search (?:for|the), grep, print out, print the,
  point me, point out, estimate, recommend, enumerate, quote, tl ?dr, (?:walk|talk|take|run) (?:me|us) through,
  (?:update|brief|correct|catch|fill|bring) (?:me|us), add up,
  find (?:me )?(?:where|which|all|every|usages|references|the (?:file|place|definition|function|code)),
  break (?:\\S+ )?down(?!.* into ), write (?:up|down|out) (?:${anyOf(WH)}|the|your|all|for me),
  (?:write|make|create|generate|draft)(?: \\S+){1,4} (?:explaining|describing|summari[sz]ing|comparing|(?<!based )(?:on|of|about) (?:how|what|why)),
  (?:give|get) (?:me|us) (?:\\d+|some|two|three|a few|the), define (?:the term|what|\\S+$),
  translate .*(?:plain|simple) (?:english|words|terms), put .*(?:plain|simple) (?:english|words|terms),
  refresh my memory, (?:make|simplify) .*(?:clear(?:er)? (?:to|for) me|me understand),
  (?:drop|cut|avoid|use|make it|keep it) (?:the )?(?:jargon|fluff|short|brief|quick|(?:simple|plain) (?:words|terms|english))$,
  (?:expand|build) on (?:that|this|it)$, (?:make|take) an? (?:\\S+ )?guess,
  convert \\d\\S* (?:\\S+ )?(?:to|into) (?:ms|seconds|minutes|hours|days|bytes|[kmg]i?b|hex|binary|decimal|utc)$,
  (?:simplify|shorten|expand|rewrite|rephrase|reword|redo|translate|convert|turn|make) (?:on )?(?:your|that|the last)
  (?:\\S+ )?(?:answer|reply|explanation|summary)(?: \\S+er)?$, (?:rewrite|rephrase|reword|say) (?:that|it) in \\S+ (?:words|terms),
  clear (?:this|that|it|something) up, clear up (?:something|my|an? (?:question|doubt)|${anyOf(WH)}), give (?:me|us) your, (?:fix|correct|improve|update|build) my (?:understanding|mental),
  (?:give|write|make|create|generate|build|draft|draw|provide|put together|need|want|like|get)(?: me| us| up)?
  (?:(?:an?|the|some|your) )?(?:\\S+ ){0,2}${REPLY}(?= (?:of|on|about|for|between|with|here|showing|comparing) |$),
  (?:know|learn|ask|hear)(?! more$), (?:i (?:am |was )?)?(?:just )?(?:wonder|wondering|curious),
  (?:any |no )?(?:idea|clue) ${anyOf(WH)}, any (?:particular )?(?:reason|difference|downsides?|risks?), eli5,
  (?:do you |does )?(?:anyone |anybody )?know, differences? between, pros$, trade-?offs (?:of|between),
  meaning of`);

export const STUDY_VERBS = starts(`explain, understand, help (?:me |us )?(?:to )?understand, elaborate`);

export const LOOK_VERBS = starts(`review, look,
  (?:take|have) (?:an?|another) (?:\\S+ )?(?:look|peek|glance|pass), check, double[ -]check, sanity[ -]check,
  explore, help, investigate, examine, inspect, audit, analy[sz]e, assess, evaluate, verify, confirm,
  go (?:over|through), dig, dive, figure out, work out, find, see, read, scan, skim, study, research, diagnose,
  troubleshoot, trace, track down, hunt down, identify, profile, think, consider, suggest, propose, plan,
  brainstorm, critique, proofread, poke, eyeball, run, test, try, reproduce, deal with, take care of, work on,
  do something, make sure(?! .+ (?:instead of|from now on|always|never)), make sense of, open,
  give .* (?:look|once-over|review|read),
  (?:write|make|create|draft) (?:me )?(?:an?|some) (?:plan|proposal|suggestions?),
  write (?:me )?(?:an?|some) (?:\\S+ ){1,2}about,
  write (?:me )?an? (?:email|reply|message|tweet)(?= (?:to|for) )`);

export const VERBS = [ANSWER_VERBS, STUDY_VERBS, LOOK_VERBS, CHANGE_VERBS, CHANGE_VERBS_OR_NOUNS];

/** A place in the project, which turns a summary or a list into a file to write. */
export const INTO_A_FILE = contains(
  `(?:to|into|in|as|at the top of) (?:the |a |an |our )?(?:new )?(?:readme|docs|changelog|file|\\S+\\.(?:md|txt))`,
);

// What comes before the verb

/** Words that lead in and say nothing. */
export const FILLERS = starts(`ok, okay, k, so, and, but, also, then, now, just, well, oh, um+, uh+, hm+, ugh,
  btw, fyi, actually, today, additionally, meanwhile, therefore, otherwise, alright, right, anyway, yes, yeah,
  yep, no(?= (?:just|please|i|we)), nope, sorry, wait, first, next, finally, lastly, second, quickly, simply,
  really, only, still, again, instead, afterwards, after that, for now, asap, urgent, todo, task, basically,
  honestly, briefly, roughly, exactly, completely, properly, carefully, always, possibly, claude, one more thing,
  the (?:thing|problem|goal) is, (?:after|on|before) (?:login|logout|save|submit|startup|error|failure|success),
  by the way, real quick, when you (?:get|have) a \\S+, while you(?:re| are) (?:at it|there|in there),
  in (?:\\S+[./]\\S+|_), (?:quick |one |a |dumb |stupid |silly )?(?:question|q)(?! about), out of curiosity,
  change of \\S+, if (?:so|not|yes|needed|necessary|possible)`);

export const PLEASANTRIES = starts(`hi+, hello+, hey+, heya, hiya, yo, howdy, greetings, sup, hola, bonjour,
  hallo, ciao, (?:good )?(?:morning|afternoon|evening|night), gm, (?:thanks?|thank you) for .*,
  thanks?(?: you)?(?: (?:a \\S+|so much|very much|again|anyway))?, many thanks, cheers, bye, goodbye,
  see (?:you|ya).*, good (?:job|work), well done, (?:nice|great|awesome)(?: (?:job|work|one|stuff))?, cool,
  perfect, lol, got it, (?:that )?makes sense, never ?mind, nvm, that(?:s| is| will be) (?:all|it).*,
  (?:that|it|this) (?:worked|works|helps|helped|did it|fixed it|did the trick|explains it)(?: (?:now|great|a lot|perfectly))?$,
  (?:that was|thats|that is|this is|youre|you are|youve been) (?:\\S+ ){0,2}(?:helpful|great|perfect|clear|awesome|best|help|useful)$,
  (?:much )?appreciated?(?: it)?, (?:are )?you (?:still )?there$, there$, all$, team, everyone, folks, friend,
  mate, buddy, (?:looks|sounds) good, lgtm, nice to meet you, have a (?:good|nice|great) .*, hope you.*,
  happy \\S+day, you rock, no worries`);

const YOU_COULD = `you (?:could|can|would)`;

/** Openings after which the verb is asked of the listener. */
export const REQUESTS = starts(`please(?: to)?, kindly,
  i (?:want|need)(?= (?:add|create|remove|delete|make|implement) ),
  (?:can|could|will|would) (?:you|someone|somebody)(?! (?:rather|say|ever))(?: maybe| perhaps)?,
  (?:do you )?mind(?= \\S+ing), be able to, be so kind (?:as to|and), (?:do you )?think ${YOU_COULD},
  (?:is there )?any (?:chance|way) (?:you|we) (?:could|can), (?:is it|would it be) possible for you to,
  (?:i (?:am |was )?)?(?:wonder|wondering|hoping) (?:if |whether )?${YOU_COULD},
  (?:(?:it|that) )?would be \\S+ if you(?: could| can| would)?,
  (?:i )?would (?:really )?(?:love|like|appreciate|be grateful) (?:it )?if you(?: could| can| would)?,
  if ${YOU_COULD}(?= \\S),
  (?:i |we )?(?:would )?(?:just |really |only |also |now |still )?(?:want|need|like|love|wanted) you to,
  you (?:have to|must), (?:can|could|may) i (?:get|ask|have) you(?: to)?, i (?:need|want) you,
  go(?= ${anyOf(REPAIR)} ), you should, lets, let us, go ahead(?: and)?(?= \\S), go and, feel free to,
  (?:it is |its )?time to, try (?:to|and), (?:have a go|take a (?:stab|crack)) at,
  help(?: me| us)?(?: to)?(?= ${anyOf(CHANGE)} ), your (?:job|task) is to, (?:can|could) we, why dont you,
  be sure to, (?:dont forget|remember) to, do me a favou?r`);

/** Openings that state the speaker's own aim, which may only lead up to a question. */
export const AIMS =
  starts(`(?:i |we )?(?:would )?(?:just |really |only |also |now |still )?(?:want|need|like|love|wanted) to,
  (?:we|i) (?:have to|must), you (?:can|may)(?= \\S)`);

/** Openings that only float an idea. */
export const PROPOSALS = starts(`(?:how|what) about, what if we, why dont we, maybe, perhaps, shall we,
  (?:i think |i guess )?we (?:should|could|might|ought),
  (?:it )?(?:would|might) be (?:nice|good|great|cool|better|worth), i wish, (?:i am )?thinking (?:of|about),
  (?:someone|somebody) should, would it be possible to`);

export const CONSENT = is(`go ahead(?: with .+)?, go for it, do (?:it|that|so)(?: now| please)?,
  please do(?: (?:it|so|that))?, make it (?:so|happen), proceed, lets do (?:it|that)`);

/** A statement of what must change. */
export const DEMANDS =
  starts(`(?:i |we )?(?:would )?(?:need|want|like) (?:an?|another|new) (?:\\S+ ){0,3}(?:function|script|endpoint|
  page|button|toggle|component|test|migration|command|flag|option|hook|class|method|column|field|form|route|feature|job),
  (?:i |we )?(?:would )?(?:need|want|like) (?:unit |integration |e2e )?tests for,
  (?:i |we )?(?:would )?(?:need|want|like) .+ (?:added|removed|fixed|renamed|updated|deleted|
  changed|moved|replaced|gone|refactored),
  .+ (?:needs?|has|have) to be (?:added|removed|fixed|renamed|updated|deleted|
  changed|moved|replaced|refactored|rewritten|split|bumped|migrated),
  (?:i |we )?(?:would )?(?:need|want|like) (?:the|it|this|all|every|each|our|users) .*to \\S+,
  (?:i |we )(?:need|want) (?:an?|new) .+ (?:that|which|so), new (?:feature|endpoint|page|route|command)$,
  .+ needs? (?:fixing|updating|refactoring|renaming|removing|rewriting),
  (?!i |you ).+ should (?!.* but )(?!not ).+ (?:instead of|rather than|not(?= \\d))`);

// Questions

export const QUESTIONS = starts(`${WH}, (?:in|on|at|for|from|to|under|since|by|with) (?:what|which|when|whom),
  is, are, was, were, am, do (?:the|all) \\S+s(?= \\S), does, did, isnt, arent, doesnt, didnt, has, should,
  shouldnt, wouldnt,
  (?:do|dont|have|can|cant|could|would|will|wont|may|must) (?:i|we|you|they|it|this|that|these|those|there|any\\S*|our|my)(?= \\S),
  (?:can|could|would|will) (?:the|an?|two|\\S+ing|\\S+s)`);
/** These open like questions and are not. */
export const SUBORDINATE_CLAUSES = starts(`when (?!do|did|is|are|was|were|will|should|would|can)\\S+,
  which means, what an?, (?:should|is|was|has|doesnt|didnt|isnt) (?:be|been|not|work|\\S+ing|\\S+ed)`);
/** With a question mark, these make a statement a question: "this hook does what?". */
export const QUESTION_MARKERS = contains(`${WH}, right$, correct$, or not$, is, are, does, means?`);
/** A question word where the answer would stand: "add to cart lives where". */
export const TRAILING_QUESTIONS = new RegExp(
  `(?<! (?:me|us|explain|say|know|out|see|matter|sure|idea|note|document|log|and|on|shows?|prints?|explains?|logs|says|\\S+ing)) (?:what|why|how|where|when|who|which \\S+)(?: exactly| again)?$`,
);
export const RUN_ON_QUESTIONS = contains(
  `(?:what|why|how|where) (?:does|do|is|can) (?:i|we|it|this|that)(?= \\S)`,
);
/** Questions about a change that was just named, which show that it is not decided. */
export const DOUBTS = starts(`how (?:do|can|could|would|should) (?:i|we|one), how$, how to, should (?:i|we),
  (?:would|will|does|is|could) (?:that|this|it|anything|something),
  what (?:would|happens|breaks)`);
/** Two changes, of which one is to be chosen. */
export const ALTERNATIVES = /^(\w+) .+ (?:vs|versus) \1 /;
/** "Supports rollback or not", but not "whether it is set or not". */
export const OR_NOT = /^(?!.* (?:whether|if|is|are) ).* or not$/;
export const TAGS = is(`right, correct, true, (?:wont|doesnt|isnt|dont|arent|didnt) (?:it|they|we)`);
/** These are worded as requests and ask what is possible. */
export const FEASIBILITY =
  starts(`(?:can|could) we (?:.+ )?(?:safely|without|or|even|still|yet$|already|in (?:theory|principle)|at all),
  (?:can|could) you (?:even|actually \\S+ files),
  can you \\S+ (?:files|code|my files)(?: too| directly| yourself| for me)?$, can you \\S+ (?:files|code) or`);
export const EMBEDDED_QUESTIONS = contains(`${WH}, if`);
export const HOW_TO = contains(`how (?:to|do|can|could|should|would|we|i|you), (?:way|ways|steps) to,
  should (?:i|we), would`);

/** Words after which a plain verb is someone else's action: "how do I stop it and delete the cache". */
export const SUBJECTS = contains(`i, we, you, they, to, do, does, did, can, could, should, would, will, users,
  people`);

/** Questions that leave open what is wanted. */
export const OPEN_QUESTIONS =
  starts(`(?:any )?(?:ideas?|thoughts|suggestions|advice|clue|feedback|takers)(?! ${anyOf(WH)}),
  (?:tell me|let me know) what you think, what do you think$, wdyt, what now,
  what (?:should|do|can) (?:i|we) do(?: now)?$, what gives,
  (?:is there )?(?:anything|something) (?:you|we) can do, (?:good|bad) idea, yes or no,
  (?:is|would) (?:that|it|this) (?:be )?(?:an? )?(?:good|bad|wise)(?: idea)?$`);

// Objects

export const CLEAR_OBJECTS =
  starts(`the, an?, this, that, these, those, it, them, all, every, each, any, some,
  our, my, its, their, both, everything, another, whatever, anything`);
export const COMPLEMENTS = contains(`instead, rather than, everywhere, by, as, to, into, before, when, so`);

/** What follows a noun and not an order: "build fails", "update vs upsert". */
export const AFTER_A_NOUN = starts(`is, are, was, were, has, have, had, does, doesnt, dont, did, didnt, isnt,
  arent, wasnt, wont, cant, cannot, will, should, fails, broke, breaks, takes, took, keeps, seems, looks, feels,
  works, worked, returns, throws, crashes, hangs, gives, gets, got, went, stopped, runs, says, shows, times out,
  timed out, vs, versus, not \\S+ing, still, never,
  (?:failed|failing|broken|slow|stuck|crashed|missing)(?= (?:on|in|with|after|again|since|at|for)|$)`);
export const NOT_AN_OBJECT = starts(`or, vs, versus`);
export const COMPOUND_NOUNS =
  starts(`(?:build|install|upgrade|update|delete|setup|merge|write|patch|change|debug)
  (?:errors?|failures?|issues?|problems?|times?|conflicts?|status|speed|
  path|notes|log|history|process|mode|requests?)(?= (?:on|in|with|after|when|again|since)(?: |$)|$)`);
/** An order that is only named: "fix the login is the title". */
export const NAMED = contains(
  `(?:is|was) (?:the|its|our|my) (?:\\S+ )?(?:title|name|label|subject|commit message)$`,
);
export const SUBORDINATORS =
  contains(`that, which, who, where, when, why, so, if, because, since, it, the, a, an,
  for, what, until, while, how, me, us, whether, this`);

// What holds a change back

const TOUCH = anyOf(`chang(?:e|ing), touch(?:ing)?, edit(?:ing)?, modify(?:ing)?, fix(?:ing)?, writ(?:e|ing),
  implement(?:ing)?, apply(?:ing)?, do(?:ing)?, mak(?:e|ing), alter(?:ing)?, cod(?:e|ing), refactor(?:ing)?,
  delet(?:e|ing), remov(?:e|ing), add(?:ing)?, updat(?:e|ing), build(?:ing)?, creat(?:e|ing), rewrit(?:e|ing)`);
const NOT = anyOf(`dont, do not, not, never, without, no need to, (?:dont|do not) (?:want|need) (?:you )?to,
  not asking (?:you )?to`);
const END = `(?= (?:yet|now|for now|please|just|though|only|i|yourself)(?: |$)|$)`;

export const PROHIBITIONS =
  contains(`${NOT} (?:actually )?${TOUCH}(?: or \\S+)?(?: (?:anything|a thing|it|this|that|them|
  (?:any |the |my )?(?:code|files?|changes?|edits?|fix)))?${END}, ${NOT} ${TOUCH} .*yet,
  (?:no|(?:dont|do not) (?:want|need) (?:any|a)) (?:code |file )?(?:changes?|edits?|modifications?|fix|fixes|code)(?: needed| required)?${END},
  (?:^|^(?:this is|stay|keep it|in) )read[ -]only(?: mode| question)?${END}, hands off$, change nothing,
  touch nothing, leave (?:the code|everything|the files) (?:alone|as is),
  (?:just|only) (?:asking|curious|a question), hypothetically,
  (?:in (?:the )?chat|in your (?:reply|answer|response))$, (?:explanation|analysis|answer|question|info) only,
  (?:just|only) (?:want|need|trying) to (?:know|understand|learn), ^just understand`);

export const POSTPONEMENTS =
  contains(`later$, someday, some day, eventually, at some point, not (?:now|yet|today)$,
  tomorrow$, next (?:week|sprint|month|quarter)$, in theory, in your head`);
export const RETRACTIONS = starts(`never ?mind, nvm, scratch that, forget (?:it|that), just kidding, dont$,
  (?:actually|wait) (?:no$|never ?mind|nvm), not (?:now|yet)$`);

const WORKFLOW = `(?:the |this |your |all the |all that )?(?:whole |full |usual )?(?:harness|workflow|process|planning|ceremony|defining)`;
export const SKIPS =
  starts(`(?:skip|bypass|forget|no|without|no need for|(?:dont|do not) (?:use|run|start|need|invoke))
  ${WORKFLOW}(?: (?:workflow|process|stuff|steps?|phase|thing))?(?= (?:and|just|for (?:this|now)|this time|here|please|needed)(?: |$)|$)`);

/** Words that introduce someone else's text. */
export const REPORTS =
  contains(`says?, said, saying, reads, prints, suggests, suggested, wrote, tells me, told me,
  (?:error|warning|exception|hint|message|output|steps|reproduce|repro|comment)$, \\S+(?:error|exception)$`);
export const POINTERS = contains(`this, these, following, below`);
