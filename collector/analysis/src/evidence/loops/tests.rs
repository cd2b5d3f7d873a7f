use super::*;
use crate::evidence::wait::Tested;

/// The loop around the line that has `sleep`, or else around the last line.
fn parse(file: &str, text: &str) -> Option<Loop> {
    let language = match file {
        "a.c" => Language::Native,
        "a.jl" => Language::Julia,
        _ => Language::Python,
    };
    let line = text.lines().position(|line| line.contains("sleep")).unwrap_or(text.lines().count() - 1);
    Loop::around(&Source::new(file, language, text), line as u32 + 1)
}

#[test]
fn tests_are_found_in_each_syntax() {
    for (file, text, expected) in [
        ("a.py", "while not job.done:  # wait\n    time.sleep(1)", &["not job.done"][..]),
        ("a.py", "while state != 'a: b': time.sleep(1)", &["state != 'a: b'"]),
        ("a.py", "while True:\n    if (a and\n            b):\n        break\n    time.sleep(1)", &["(a and b)"]),
        ("a.py", "while 1:\n    if busy():\n        sleep(1)\n    else:\n        return", &["busy()"]),
        ("a.jl", "t = @async while !done[]\n    ok(x) && break\n    sleep(1)\nend", &["!done[]", "ok(x)"]),
        ("a.jl", "while state != :up; sleep(1); end", &["state != :up"]),
        ("a.c", "void f() {\n  while (!(a || b))\n  {\n    usleep(1);\n  }\n}", &["!(a || b)"]),
        ("a.c", "void f() {\n  do {\n    if (lost) break;\n    usleep(1);\n  } while (n < 3);\n}", &["n < 3", "lost"]),
    ] {
        let tests: Vec<_> = parse(file, text).unwrap().tests.into_iter().map(|test| test.written).collect();
        assert_eq!(tests, expected, "{text}");
    }
}

#[test]
fn a_loop_of_another_function_is_not_the_frames() {
    assert!(parse("a.py", "while a:\n    def f():\n        sleep(1)").is_none());
    assert!(parse("a.jl", "while a\n    @async begin\n        sleep(1)\n    end\nend").is_none());
    assert!(parse("a.py", "while a:\n    f()\nsleep(1)").is_none());
}

#[test]
fn only_a_loop_that_does_no_work_is_a_wait() {
    for (text, expected) in [
        ("while len(rows) < 3:\n    log.info('waiting')\n    sleep(1)", true),
        ("while True:\n    state = job.state()\n    if state == 'done':\n        break\n    sleep(1)", true),
        ("while True:\n    try:\n        connect()\n        break\n    except OSError:\n        sleep(1)", true),
        ("while not up and time.time() < end:\n    tries += 1\n    sleep(1)", true),
        ("while exists(lock):\n    sleep(1)\n    if is_late:\n        warnings.warn('still there')", true),
        ("while True:\n    sleep(1)", false),
        ("while left > 0:\n    left -= 1\n    sleep(1)", false),
        ("while i < 100:\n    i = i + 1\n    sleep(1)", false),
        ("while offset < total:\n    offset = upload(offset)\n    sleep(1)", false),
        ("while not model.finished:\n    model.update()\n    sleep(1)", false),
        ("while time.time() < end:\n    sleep(1)", false),
        ("while jobs:\n    job = jobs.pop()\n    sleep(1)", false),
        ("while not done:\n    send(sample())\n    sleep(1)", false),
        ("while True:\n    try:\n        serve()\n    except OSError:\n        sleep(1)", false),
    ] {
        assert_eq!(parse("a.py", text).unwrap().is_wait(), expected, "{text}");
    }
    assert!(!parse("a.c", "void f() {\n  while (i < 100) {\n    ++i;\n    usleep(1);\n  }\n}").unwrap().is_wait());
}

#[test]
fn a_test_that_may_do_the_work_is_not_empty() {
    assert!(parse("a.py", "while not (ready or jobs.empty()):\n    pass").unwrap().is_empty());
    assert!(!parse("a.py", "while solver.step():\n    pass").unwrap().is_empty());
}

#[test]
fn changes_are_those_of_other_functions() {
    let text = "def __init__(self):\n    self.done = False\ndef run(job):\n    job.done = True\n\
                def other():\n    done = 1\ndef wait(self):\n    while not self.done:\n        sleep(1)";
    let source = Source::new("a.py", Language::Python, text);
    let found = |path| Vec::from_iter(source.changes(path, 8).into_iter().map(|it| (it.line, it.is_to_local)));
    assert_eq!((found("self.done"), found("done")), (vec![(4, false)], vec![(6, true)]));
}

#[test]
fn a_method_inside_its_class_is_a_function_and_a_field_is_no_change() {
    let text = "class Pool {\n  int busy = 0;\npublic:\n  int spare = busy = 0;\n  void work() {\n    if (ready()) {\n      busy--;\n    }\n  }\n  \
                void drain() {\n    busy = 1;\n    while (busy) idle.wait(held);\n  }\n};";
    let changes = Source::new("a.cpp", Language::Native, text).changes("busy", 12);
    assert_eq!(Vec::from_iter(changes.iter().map(|it| (it.line, it.function.as_deref()))), [(7, Some("work"))]);
}

#[test]
fn work_in_a_branch_counts_unless_the_loop_ends_there() {
    let ending = "while True:\n    if done():\n        save()\n        break\n    sleep(1)";
    let serving = "while not done():\n    if jobs:\n        submit()\n    sleep(1)";
    assert_eq!([ending, serving].map(|text| parse("a.py", text).unwrap().is_wait()), [true, false]);
}

#[test]
fn an_empty_read_is_missed_only_where_nothing_deals_with_it() {
    for (text, expected) in [
        ("while not line.startswith('END'):\n    line = file.readline()", true),
        ("while True:\n    line = file.readline()\n    if not line:\n        continue", true),
        ("while line != b'':\n    line = file.readline()", true),
        ("while line != '':\n    line = file.readline()", false),
        ("while line:\n    line = file.readline()", false),
        ("while True:\n    line = file.readline()\n    if line:\n        obey(line)\n    step()", false),
        ("while line != 'END':\n    line = file.readline()\n    line = line.strip()", false),
        ("while True:\n    data = file.read(size)", false),
    ] {
        let code = parse("a.py", text).unwrap();
        assert_eq!(code.reads().any(|read| code.misses_end(&read, "''")), expected, "{text}");
    }
}

#[test]
fn a_loop_is_stuck_only_if_its_values_keep_it_going() {
    let value = |number, is_still| Tested { number: Some(number), is_still, ..Tested::default() };
    let values = [
        ("nan", value(f64::NAN, false)),
        ("zero", value(0.0, false)),
        ("one", value(1.0, false)),
        ("i", value(2.0, true)),
    ];
    for (text, expected) in [
        ("while not nan < one:\n    nan = step(nan)", true),
        ("while nan > one:\n    nan = step(nan)", false),
        ("while not nan < one:\n    nan = step()", false),
        ("while not nan < one and n < 9:\n    nan = step(nan)", false),
        ("while True:\n    nan *= 2\n    if nan > one:\n        f()\n    else:\n        break", false),
        ("while True:\n    nan *= 2\n    if nan < one:\n        break\n    if n > 9:\n        break", false),
        ("while one < i:\n    step()\n    one += zero", true),
        ("while one < i:\n    one += zero\n    zero = step()", false),
        ("while zero < i:\n    zero += one", false),
        ("while i < len(a):\n    out.append(a[i])\n    if a[i]:\n        i += 1", true),
        ("while i < len(out):\n    out.append(a[i])\n    if a[i]:\n        i += 1", false),
        ("while i < 9:\n    n += 1\n    if random() < one:\n        i += 1", false),
        ("while i < 9:\n    a[0] += 1\n    if a[0] > one:\n        i += 1", false),
        ("while i < 9:\n    product = a * b\n    i += 1", false),
        ("while i < 9:\n    product = a * b\n    i += one", false),
        ("while i < 9:\n    product = a * b\n    i = i + 1", false),
    ] {
        let code = parse("a.py", text).unwrap();
        let stuck = code.stuck(&|path| values.iter().find(|it| it.0 == path).map(|it| &it.1));
        assert_eq!(stuck.is_some(), expected, "{text}");
    }
}
