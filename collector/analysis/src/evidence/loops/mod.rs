//! The loop that a frame is in, as its source shows it: what it tests, and whether it does more than wait.

mod reads;
mod source;
mod stuck;
#[cfg(test)]
mod tests;

pub use reads::Read;
pub use source::{Change, Source};
pub use stuck::Stuck;

use super::syntax::{is_assignment, is_in_name, is_step, mentions, uses};
use lastgasp_report::Language;
use source::{Statement, is_modified};

/// A longer loop is not read.
const MOST_STATEMENTS: usize = 200;
const MOST_PATHS: usize = 24;
const EXITS: [&str; 4] = ["break", "return", "raise", "throw"];
/// The words that start a block which runs only in some turns.
const BRANCHES: [&str; 7] = ["if", "elif", "elseif", "else", "except", "catch", "case"];
/// The words that start a statement which does no work.
const INERT: [&str; 12] =
    ["", "try", "finally", "with", "async", "for", "end", "pass", "continue", "global", "nonlocal", "assert"];
const PAUSES: [&str; 7] = ["sleep", "systemsleep", "usleep", "nanosleep", "yield", "pause", "safepoint"];
/// The words in the names of calls that only tell of a wait, or look again.
#[rustfmt::skip]
const LOOKS: [&str; 25] = [
    "print", "println", "printf", "log", "logger", "logging", "debug", "info", "stdout", "stderr", "flush", "reload",
    "refresh", "bar", "pbar", "progress", "poll", "lock", "unlock", "warn", "warning", "warnings", "puts",
    "fflush", "eprintln",
];
const CLOCKS: [&str; 8] = ["time", "monotonic", "counter", "now", "deadline", "timeout", "elapsed", "clock"];
/// The words in the names of flags by which a service is told to end.
#[rustfmt::skip]
const SERVICE_FLAGS: [&str; 21] = [
    "stop", "stopped", "stopping", "run", "running", "shutdown", "quit", "exit", "exiting", "terminate", "terminated",
    "interrupted", "kill", "killed", "closed", "closing", "cancelled", "abort", "alive", "keep", "serving",
];
/// The calls that change nothing.
#[rustfmt::skip]
const QUERIES: [&str; 19] = [
    "", "not", "and", "or", "len", "length", "is_alive", "is_set", "done", "ready", "empty", "qsize", "locked", "poll", "exists",
    "isready", "isempty", "istaskdone", "isfile",
];

pub struct Loop {
    /// The number of its first line.
    pub line: u32,
    /// What it tests at its head, and before each way out.
    pub tests: Vec<Test>,
    body: Vec<Statement>,
    /// The indices of the ways out whose tests are known.
    guarded: Vec<usize>,
}

pub struct Test {
    pub code: String,
    /// With its strings.
    pub written: String,
    /// The loop goes on while this holds. Any other test leads out of it.
    pub is_at_head: bool,
    /// The way out is taken when it does not hold.
    is_inverted: bool,
}

impl Loop {
    /// The innermost loop around a line that may go on without end. One that counts through items is passed over.
    pub fn around(source: &Source, line: u32) -> Option<Self> {
        let index = (line as usize).checked_sub(1)?;
        for opener in std::iter::once(index).chain(source.openers(index)) {
            if let Some(found) = Self::at(source, opener) {
                return Some(found);
            } else if opener != index && source.opens_function(opener) {
                break;
            }
        }
        None
    }

    fn at(source: &Source, index: usize) -> Option<Self> {
        let head = source.statement(index)?;
        let (end, mut body) = (source.end_of_block(&head), Vec::new());
        let is_endless = ["for (;;)", "for(;;)", "loop {"].iter().any(|start| head.code.starts_with(start))
            || first_word(&head.code) == "for" && head.code.contains("count()");
        let test = match head.code.trim_end_matches([' ', '{']) {
            _ if is_endless => None,
            _ if first_word(&head.code) == "for" => {
                body.extend(reads::until_sentinel(&head)?);
                None
            }
            "do" => Some(condition(source.language, &source.statement(end)?, "while")?.0),
            _ => {
                let (test, rest) = condition(source.language, &head, "while")?;
                let inline = rest.split(';').map(|code| code.trim().to_owned());
                body.extend(inline.map(|code| Statement { written: code.clone(), code, ..head }));
                Some(test)
            }
        };
        body.retain(|statement| !statement.code.is_empty());
        let mut next = head.end;
        while next < end {
            let statement = source.statement(next);
            next = statement.as_ref().map_or(next + 1, |statement| statement.end);
            body.extend(statement);
            (body.len() <= MOST_STATEMENTS).then_some(())?;
        }
        let is_constant = |test: &Test| ["true", "1"].contains(&&*test.code.to_lowercase());
        let mut tests =
            Vec::from_iter(test.filter(|test| !is_constant(test)).map(|it| Test { is_at_head: true, ..it }));
        let guards = (0..body.len()).filter_map(|index| Some((index, guard(source.language, &body, index)?)));
        let (guarded, guards): (Vec<_>, Vec<_>) = guards.unzip();
        tests.extend(guards);
        tests.dedup_by(|one, other| one.code == other.code);
        Some(Self { line: index as u32 + 1, tests, body, guarded })
    }

    /// The variables and attributes that it names, such as `self.done`. Those that it tests come first.
    pub fn paths(&self) -> Vec<&str> {
        let (mut all, in_body) = (Vec::new(), self.body.iter().flat_map(|it| paths(&it.code)));
        for path in self.tests.iter().flat_map(Test::paths).chain(self.reads().map(|it| it.variable)).chain(in_body) {
            all.extend((!all.contains(&path) && all.len() < MOST_PATHS).then_some(path));
        }
        all
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.body.iter().any(|statement| mentions(&statement.code, word))
    }

    pub fn has_way_out(&self) -> bool {
        !self.tests.is_empty() || EXITS.iter().any(|exit| self.has_word(exit))
    }

    pub fn assigns(&self, path: &str) -> bool {
        let assigns = |code: &str| uses(code, path).any(is_assignment) || is_modified(code, path);
        self.body.iter().map(|it| &it.code).chain(self.tests.iter().map(|it| &it.code)).any(|code| assigns(code))
    }

    /// The statement that it tries, and the clause that catches the failure and lets it go round again.
    pub fn retry(&self) -> Option<(&str, &str)> {
        let start = self.body.iter().position(|it| first_word(&it.code) == "try")?;
        let is_handler = |it: &Statement| ["except", "catch"].contains(&first_word(&it.code));
        let handlers = self.body.iter().enumerate().skip(start).filter(|(_, it)| is_handler(it));
        let mut swallowing = handlers.filter(|&(index, handler)| {
            let block = self.body[index + 1..].iter().take_while(|it| it.indentation > handler.indentation);
            let level = self.body.get(index + 1).map(|it| it.indentation);
            !is_exit(handler) && !block.filter(|it| Some(it.indentation) == level).any(is_exit)
        });
        let handler = swallowing.next()?.1.code.split(':').next()?.trim_matches(['{', '}', ' ']);
        Some((&self.body.get(start + 1)?.written, handler))
    }

    /// The tests that something outside must satisfy. The others count its turns, or look at a clock.
    pub fn open_tests(&self) -> impl Iterator<Item = &Test> {
        self.tests.iter().filter(|test| {
            let is_counted = |path: &str| self.in_every_turn().any(|it| advances(it, path));
            let is_limit = |part: &str| has_any(part, &CLOCKS) || paths(part).any(is_counted);
            !test.code.split(" and ").flat_map(|it| it.split("&&")).all(is_limit)
        })
    }

    /// Whether it is there to wait until something happens, or until an attempt succeeds.
    pub fn is_wait(&self) -> bool {
        self.is_retry() || self.open_tests().next().is_some() && !self.works() && !self.follows_input()
    }

    /// Whether it only waits on a condition or an event again and again, until what it tests has come about.
    pub fn guards_wait(&self) -> bool {
        let is_passive =
            |it: &Statement| only_looks(it) || has_any(it.code.split('(').next().unwrap_or_default(), &["wait"]);
        self.open_tests().next().is_some() && !self.has_limit() && self.before_last_turn().all(is_passive)
    }

    /// Whether it waits for others, since it changes nothing that it tests.
    pub fn awaits_others(&self) -> bool {
        self.is_wait() && self.assigns_no_test()
    }

    pub fn assigns_no_test(&self) -> bool {
        !self.tests.iter().flat_map(Test::paths).any(|path| self.assigns(path))
    }

    /// Whether it does more than look, pause and tell, in a turn that is not its last.
    pub fn works(&self) -> bool {
        self.before_last_turn().any(|statement| !only_looks(statement))
    }

    /// Whether it has no limit, and names what it tests only in its tests and on its ways out.
    pub fn leaves_tests_alone(&self) -> bool {
        let mut names = self.tests.iter().flat_map(Test::paths).filter_map(|path| path.split('.').next()).peekable();
        let is_test = |statement: &Statement| self.tests.iter().any(|test| statement.code.contains(&test.code));
        let is_used = |name| self.before_last_turn().any(|it| !is_test(it) && mentions(&it.code, name));
        names.peek().is_some() && !self.has_limit() && !names.any(is_used)
    }

    /// Whether each of its tests asks for the state of a task, a channel or a timer.
    pub fn asks_scheduler(&self) -> bool {
        let asks = |test: &Test| {
            ["istaskdone", "istaskstarted", "isready", "isopen"].iter().any(|it| mentions(&test.code, it))
        };
        !self.tests.is_empty() && self.tests.iter().all(asks)
    }

    /// Whether it has a call that lets other tasks run.
    pub fn yields(&self) -> bool {
        let calls = ["yield", "sleep", "wait", "fetch", "take!", "put!"];
        self.before_last_turn().any(|statement| calls.iter().any(|call| mentions(&statement.code, call)))
    }

    /// Whether it tests for a file that this variable may name.
    pub fn looks_for(&self, path: &str) -> bool {
        self.tests.iter().any(|test| test.is_for_file() && test.paths().any(|it| it == path))
    }

    /// Whether all that it waits for is that a file goes away.
    pub fn awaits_removal(&self) -> bool {
        let is_negated = |test: &Test| test.code.starts_with("not ") || test.code.starts_with('!');
        let holds_on = |test: &Test| test.is_at_head != (is_negated(test) != test.is_inverted);
        matches!(&self.tests[..], [test] if test.is_for_file() && holds_on(test) && !test.code.contains(['&', '|']) && !mentions(&test.code, "and"))
    }

    /// Whether it ends by itself, after so many turns or so much time.
    pub fn has_limit(&self) -> bool {
        self.open_tests().count() < self.tests.len()
    }

    /// Whether it ends as soon as an attempt does not fail.
    pub fn is_retry(&self) -> bool {
        let ends = |it: &Statement| is_exit(it) && !it.code.contains("&&") && !it.code.contains("||");
        let after_else = |pair: &[Statement]| pair[0].code == "else:" && ends(&pair[1]) && self.tests.is_empty();
        self.retry().is_some() && (self.in_every_turn().any(ends) || self.body.windows(2).any(after_else))
    }

    /// Whether it only runs until it is told to end.
    pub fn is_service(&self) -> bool {
        let is_flag = |test: &Test| has_any(&test.code.replace("is_alive(", "("), &SERVICE_FLAGS);
        !self.is_retry() && self.open_tests().all(is_flag)
    }

    /// Whether it can compute nothing: its test changes nothing, and its body at most lets others run.
    pub fn is_empty(&self) -> bool {
        let is_query =
            |before: &str| QUERIES.contains(&before.trim_end().rsplit(|it| !is_in_name(it)).next().unwrap_or(""));
        let is_pure = |test: &Test| test.code.split('(').rev().skip(1).all(is_query) && !test.code.contains(":=");
        let is_idle = |it: &Statement| {
            ["", "pass", "continue", "end", "yield()", "await asyncio.sleep(0)", "time.sleep(0)"].contains(&&*it.code)
        };
        !self.tests.is_empty() && self.tests.iter().all(is_pure) && self.body.iter().all(is_idle)
    }

    /// The statements after which it may go round again.
    fn before_last_turn(&self) -> impl Iterator<Item = &Statement> {
        self.body.iter().enumerate().filter_map(|(index, statement)| {
            let mut block = self.body[index..].iter().take_while(|it| it.indentation >= statement.indentation);
            let leaves =
                |it: &Statement| it.indentation == statement.indentation && EXITS.contains(&first_word(&it.code));
            (!block.any(leaves)).then_some(statement)
        })
    }

    /// The statements that are in no branch.
    fn in_every_turn(&self) -> impl Iterator<Item = &Statement> {
        let mut branch = None;
        self.body.iter().filter(move |statement| {
            branch = branch.filter(|&level| statement.indentation > level);
            branch = branch.or(BRANCHES.contains(&first_word(&statement.code)).then_some(statement.indentation));
            branch.is_none()
        })
    }
}

impl Test {
    fn is_for_file(&self) -> bool {
        ["exists(", "isfile(", "is_file(", "ispath("].iter().any(|call| self.code.contains(call))
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        paths(&self.code)
    }
}

/// The names in some code, with their attributes. Of a call, that is the object whose method it is.
fn paths(code: &str) -> impl Iterator<Item = &str> {
    code.split_inclusive(|it| !is_in_name(it) && it != '.').filter_map(|piece| {
        let path = piece.trim_end_matches(|it| !is_in_name(it));
        let path = if piece.ends_with('(') { path.rsplit_once('.')?.0 } else { path };
        let is_keyword = ["not", "and", "or", "is", "in", "None", "True", "False"].contains(&path);
        (path.starts_with(|it: char| it.is_alphabetic() || it == '_') && !is_keyword).then_some(path)
    })
}

/// Whether the statement makes a variable's new value out of its old one.
fn advances(statement: &Statement, path: &str) -> bool {
    let code = &statement.code;
    let is_stepped = |rest: &str| is_step(rest) || is_assignment(rest) && mentions(rest, path);
    let after_step = || code.split("++").skip(1).chain(code.split("--").skip(1));
    uses(code, path).any(is_stepped)
        || after_step().any(|rest| paths(rest).next() == Some(path))
        || is_modified(code, path)
}

fn only_looks(statement: &Statement) -> bool {
    let (code, callee) = (&statement.code, statement.code.split('(').next().unwrap_or_default());
    INERT.contains(&first_word(code))
        || BRANCHES.contains(&first_word(code))
        || is_exit(statement)
        || callee.contains('=')
        || !code.contains('(')
        || has_any(callee, &PAUSES)
        || has_any(callee, &LOOKS)
}

fn first_word(code: &str) -> &str {
    code.trim_start_matches(['{', '}', ' ']).split(|it| !is_in_name(it) && it != '@').next().unwrap_or_default()
}

/// Whether one of the words is a name in the code, or a part of one between underscores.
fn has_any(code: &str, words: &[&str]) -> bool {
    code.split(|it: char| !it.is_alphanumeric()).any(|word| words.contains(&&*word.to_lowercase()))
}

fn is_exit(statement: &Statement) -> bool {
    EXITS.iter().any(|exit| mentions(&statement.code, exit))
}

/// The test after a keyword such as `while`, and the code that follows it on the same line.
fn condition<'s>(language: Language, head: &'s Statement, keyword: &str) -> Option<(Test, &'s str)> {
    let split = |text: &'s str| {
        let (before, rest) = text.split_once(keyword)?;
        let is_start =
            before.trim_matches(['}', ' ']).is_empty() || before.trim_end().rsplit(' ').next()?.contains('@');
        (is_start && !rest.starts_with(is_in_name)).then_some(())?;
        let (rest, mut depth, mut quote) = (rest.trim(), 0, None);
        let is_bracketed = language == Language::Native && rest.starts_with('(');
        let end = rest.char_indices().find(|&(at, letter)| {
            let is_code = quote.is_none();
            quote = if is_code { "\"'".contains(letter).then_some(letter) } else { quote.filter(|&it| it != letter) };
            depth += i32::from(is_code && "([".contains(letter)) - i32::from(is_code && ")]".contains(letter));
            let ends_head = letter == ':' && (at + 1 == rest.len() || rest[at + 1..].starts_with(' '));
            is_code
                && depth == 0
                && (is_bracketed || ends_head || letter == ';' || letter == '{' && language == Language::Native)
        });
        let (test, after) = end.map_or((rest.trim_end_matches(" end"), ""), |(at, _)| {
            (&rest[usize::from(is_bracketed)..at], &rest[at + 1..])
        });
        Some((test.trim(), after))
    };
    let (code, rest) = split(&head.code)?;
    let written = split(&head.written).map_or(code, |it| it.0);
    Some((Test { code: code.to_owned(), written: written.to_owned(), is_at_head: false, is_inverted: false }, rest))
}

/// The test that leads to a statement, if that leaves the loop.
fn guard(language: Language, body: &[Statement], index: usize) -> Option<Test> {
    let exit = Some(&body[index]).filter(|it| is_exit(it))?;
    let test_of = |head| ["elseif", "elif", "else if", "if"].iter().find_map(|it| condition(language, head, it));
    let short_circuit = || {
        let before = |text: &str| Some(text.rsplit_once("&&").or_else(|| text.rsplit_once("||"))?.0.trim().to_owned());
        (!EXITS.contains(&first_word(&exit.code))).then_some(())?;
        Some(Test {
            code: before(&exit.code)?,
            written: before(&exit.written)?,
            is_at_head: false,
            is_inverted: exit.code.contains("||"),
        })
    };
    let around = || {
        let opener = body[..index].iter().rposition(|it| it.indentation < exit.indentation && it.code != "{")?;
        // An `else` depends on the test before it.
        let mut heads = body[..=opener].iter().rev().filter(|it| it.indentation == body[opener].indentation);
        let head = heads.find(|it| first_word(&it.code) != "else" || it.code.contains("if"))?;
        Some(Test { is_inverted: !std::ptr::eq(head, &body[opener]), ..test_of(head)?.0 })
    };
    test_of(exit).map(|it| it.0).or_else(short_circuit).or_else(around)
}
