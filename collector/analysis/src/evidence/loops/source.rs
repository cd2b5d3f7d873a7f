//! A file of source, read by its indentation. That serves every language, and a file that is laid out oddly only gives less.

use super::first_word;
use crate::evidence::syntax::{Joined, first_statement, is_assignment, is_in_name, mentions, uses};
use crate::process::Process;
use crate::trace::source::read;
use lastgasp_report::Language;
use std::ops::Range;

const MOST_BYTES: usize = 1 << 20;
const MOST_CHANGES: usize = 8;
/// So many lines that name a variable are examined, since each costs a search for its function.
const MOST_MENTIONS: usize = 200;
/// The methods and the functions that change the object which they are given.
#[rustfmt::skip]
const CHANGING_METHODS: [&str; 14] = [
    "set", "clear", "append", "extend", "add", "put", "put_nowait", "pop", "popleft", "remove", "discard", "store",
    "fetch_add", "fetch_sub",
];
const STATEMENTS: [&str; 9] = ["if", "else", "for", "while", "switch", "match", "return", "case", "catch"];
const CONTAINERS: [&str; 4] = ["class", "struct", "namespace", "impl"];

pub struct Source {
    file: String,
    pub(super) language: Language,
    lines: Vec<String>,
}

/// A statement, or the head of a block.
pub struct Statement {
    pub indentation: usize,
    /// Without its comments, and with `…` in its strings.
    pub code: String,
    /// The same with its strings.
    pub written: String,
    /// The index of the line after it.
    pub end: usize,
}

/// A statement that changes a variable.
pub struct Change {
    pub line: u32,
    /// Absent for a closure.
    pub function: Option<String>,
    /// The numbers of that function's lines.
    pub lines: Range<u32>,
    /// It assigns to a bare name that its function has not declared to be an outer one.
    pub is_to_local: bool,
    pub is_in_signal_handler: bool,
}

impl Source {
    pub fn read(process: &Process, file: &str, language: Language) -> Option<Self> {
        let text = read(process, file).filter(|text| text.len() <= MOST_BYTES)?;
        Some(Self::new(file, language, &String::from_utf8_lossy(&text)))
    }

    pub(super) fn new(file: &str, language: Language, text: &str) -> Self {
        Self { file: file.to_owned(), language, lines: text.lines().map(str::to_owned).collect() }
    }

    /// `None` for a line that has no code.
    fn indentation(&self, index: usize) -> Option<usize> {
        let (line, comments) = (self.lines.get(index)?, if self.language == Language::Native { "//" } else { "#" });
        let code = line.trim_start();
        (!code.is_empty() && !code.starts_with(['#']) && !code.starts_with(comments)).then(|| line.len() - code.len())
    }

    pub(super) fn statement(&self, index: usize) -> Option<Statement> {
        let indentation = self.indentation(index)?;
        let Joined { code, written, line_count } = first_statement(&self.lines[index..], self.language, &self.file);
        Some(Statement { indentation, code, written, end: index + line_count })
    }

    /// The indices of the lines that open the blocks around a line, the innermost first.
    pub(super) fn openers(&self, index: usize) -> impl Iterator<Item = usize> {
        let mut level = self.indentation(index).unwrap_or(0);
        (0..index.min(self.lines.len())).rev().filter(move |&above| {
            // A bracket at the start of a line belongs to the line before.
            let is_own_line = !self.lines[above].trim_start().starts_with(['{', ')']);
            let outer = self.indentation(above).filter(|&indentation| indentation < level && is_own_line);
            outer.inspect(|&indentation| level = indentation).is_some()
        })
    }

    /// The index of the first line after the block that `head` opens.
    pub(super) fn end_of_block(&self, head: &Statement) -> usize {
        let is_outside = |&index: &usize| {
            self.indentation(index).is_some_and(|it| it <= head.indentation) && self.lines[index].trim() != "{"
        };
        (head.end..self.lines.len()).find(is_outside).unwrap_or(self.lines.len())
    }

    /// Whether the line opens a function or a closure.
    pub(super) fn opens_function(&self, index: usize) -> bool {
        let line = &self.lines[index];
        let has_word = |word| line.split('#').next().is_some_and(|code| mentions(code, word));
        match self.language {
            Language::Native => opens_native_function(line),
            _ => {
                ["def", "function", "do"].into_iter().any(has_word)
                    || line.contains("@async")
                    || line.contains("@spawn")
            }
        }
    }

    /// Whether a line is in a loop of any kind, within its function. In a comprehension that is on the line itself.
    pub fn is_in_loop(&self, line: u32) -> bool {
        let index = (line as usize).saturating_sub(1);
        let around = self.openers(index).take_while(|&opener| !self.opens_function(opener));
        let mut lines = around.chain([index]).filter_map(|index| self.lines.get(index));
        lines.any(|line| mentions(line, "for") || mentions(line, "while"))
    }

    pub(super) fn function_around(&self, index: usize) -> Option<usize> {
        self.openers(index).find(|&opener| self.opens_function(opener))
    }

    /// Whether the function around a line has a name anywhere before it, as it has an argument or a local variable.
    pub fn is_named_before(&self, line: u32, name: &str) -> bool {
        let index = (line as usize).saturating_sub(1);
        let start = self.openers(index).filter(|&opener| self.opens_function(opener)).last();
        start.is_some_and(|start| self.lines[start..index].iter().any(|line| mentions(line, name)))
    }

    /// The lines after this one in its function.
    pub fn rest_of_function(&self, line: u32) -> impl Iterator<Item = &str> {
        let head = self.function_around((line as usize).saturating_sub(1)).and_then(|index| self.statement(index));
        let end = head.map_or(0, |head| self.end_of_block(&head));
        self.lines.iter().take(end).skip(line as usize).map(String::as_str)
    }

    /// Whether it makes a process with this function as its target.
    pub fn starts_process_with(&self, function: &str) -> bool {
        let names =
            |target: &str| target.split([',', ')']).next().is_some_and(|it| it.rsplit('.').next() == Some(function));
        self.lines.iter().filter(|line| line.contains("Process(")).any(|it| it.split("target=").skip(1).any(names))
    }

    fn installs_handler(&self, function: &str) -> bool {
        let installs = |line: &&String| ["signal(", "signal_handler(", "sa_handler"].iter().any(|it| line.contains(it));
        self.lines.iter().filter(installs).any(|line| line.split(|it| !is_in_name(it)).any(|word| word == function))
    }

    /// The statements in other functions than that of `line` which change a variable such as `self.done`.
    pub fn changes(&self, path: &str, line: u32) -> Vec<Change> {
        let name = path.rsplit('.').next().unwrap_or(path);
        let own = self.function_around((line as usize).saturating_sub(1));
        let naming = (0..self.lines.len())
            .filter(|&index| self.lines[index].split(|it| !is_in_name(it)).any(|word| word == name))
            .take(MOST_MENTIONS);
        let changes = naming.filter_map(|index| {
            let code = self.statement(index)?.code;
            // Another function has the same attribute of an object that it calls by another name.
            let named =
                if name == path { code.clone() } else { code.replace(&format!(".{name}"), &format!(" {name}")) };
            let is_assigned = uses(&named, name).any(is_assignment);
            (is_assigned && (name == path || named != code) || is_modified(&named, name)).then_some(())?;
            let is_closure = self.opens_function(index) && (code.contains('@') || code.contains("]("));
            let start = if is_closure || code.starts_with("def ") {
                index
            } else {
                self.function_around(index).filter(|&it| Some(it) != own)?
            };
            let head = self.statement(start)?;
            let function = function_name(&head.code).filter(|_| !is_closure);
            let end = self.end_of_block(&head);
            let declares =
                |line: &String| mentions(line, name) && (mentions(line, "global") || mentions(line, "nonlocal"));
            let is_bare = name == path && is_assigned && self.language != Language::Native && function.is_some();
            (function != Some("__init__")).then(|| Change {
                line: index as u32 + 1,
                function: function.map(str::to_owned),
                lines: start as u32 + 1..end as u32 + 1,
                is_to_local: is_bare && !self.lines[start..end].iter().any(declares),
                is_in_signal_handler: ["signum", "signal", "sig,", "sig)"].iter().any(|it| head.code.contains(it))
                    || function.is_some_and(|name| self.installs_handler(name)),
            })
        });
        changes.take(MOST_CHANGES).collect()
    }
}

/// Whether the code changes the object that has this name.
pub(super) fn is_modified(code: &str, name: &str) -> bool {
    let by_use = uses(code, name).any(|rest| {
        let method = rest.strip_prefix('.').and_then(|call| call.split_once('('));
        let item = rest.strip_prefix('[').and_then(|index| index.split_once(']'));
        method.is_some_and(|call| CHANGING_METHODS.contains(&call.0)) || item.is_some_and(|it| is_assignment(it.1))
    });
    by_use || code.split("!(").skip(1).any(|arguments| arguments.split([',', ')']).next() == Some(name))
}

fn opens_native_function(line: &str) -> bool {
    // A method inside its class has a type before its name, where a statement has a keyword.
    let head = line.split_once('(').map(|it| it.0).filter(|head| !head.contains(['=', '}', '.']));
    let is_method = head.is_some_and(|it| it.split_whitespace().count() > 1 && !STATEMENTS.contains(&first_word(it)));
    let is_container = CONTAINERS.contains(&first_word(line)) && !line.contains('(') || line.trim_end().ends_with(':');
    let is_outermost = !line.trim().is_empty() && !line.starts_with([' ', '\t', '#', '/']) && !is_container;
    is_method || is_outermost || ["[&", "[=", "[]", "|| {"].iter().any(|it| line.contains(it))
}

/// Of a head such as `def run(self):` or `static void *serve(void *argument) {`.
fn function_name(head: &str) -> Option<&str> {
    let is_closure = head.contains('@') || mentions(head, "do") || head.split('(').next()?.contains(['[', '=']);
    let name = head.split_once('(')?.0.trim_end().rsplit(|it| !is_in_name(it) && it != '!').next()?;
    (!is_closure && !name.is_empty() && !head.contains("([") && !head.contains("||")).then_some(name)
}
