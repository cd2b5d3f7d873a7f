use super::*;
use lastgasp_report::{Blame, Finding, Kind, Package};
use lastgasp_store::Error;

#[test]
fn each_filter_chooses_its_reports() {
    let (_folder, store) = scratch();
    let mut one = report(1, "abc");
    (one.process.name, one.process.executable) = ("python".into(), "/usr/bin/python3.12".into());
    (one.process.pid, one.process.uid, one.process.user) = (41, Some(1000), Some("ada".into()));
    (one.process.job, one.process.rank, one.system.host) = (Some("77".into()), Some(0), Some("node1".into()));
    let package = Package { manager: "pip".into(), name: "fast_net".into(), version: None };
    one.blame = Some(Blame { package: Some(package), ..Blame::default() });
    let finding = |kind| Finding {
        kind,
        summary: "`state` is 100% NULL".into(),
        evidence: vec![],
        advice: "".into(),
        quotes_message: false,
        at_fault: None,
        ties: Default::default(),
        blamed_frame: None,
    };
    one.findings = vec![finding(Kind::AtExit), finding(Kind::NullPointer)];
    for report in [one, report(2, "abd"), report(3, "b")] {
        store.add_report(&report).unwrap();
    }

    let (all, text) = (Filter::default, |text: &str| Some(text.to_owned()));
    let cases: &[(Filter, &[u32])] = &[
        (all(), &[3, 2, 1]),
        (Filter { group: text("ab"), ..all() }, &[2, 1]),
        (Filter { pid: Some(41), ..all() }, &[1]),
        (Filter { program: text("python"), ..all() }, &[1]),
        (Filter { program: text("python3.12"), ..all() }, &[1]),
        (Filter { program: text("3.12"), ..all() }, &[1]),
        (Filter { executable: text("/bin/program"), ..all() }, &[3, 2]),
        (Filter { package: text("Fast_Net"), ..all() }, &[1]),
        (Filter { cause: text("null-pointer"), ..all() }, &[1]),
        (Filter { user: text("ada"), host: text("node1"), job: text("77"), rank: Some(0), ..all() }, &[1]),
        (Filter { user: text("1000"), ..all() }, &[1]),
        (Filter { user: text("ada"), rank: Some(1), ..all() }, &[]),
        (Filter { since: Some(time(2)), ..all() }, &[3, 2]),
        (Filter { until: Some(time(2)), ..all() }, &[2, 1]),
        (Filter { text: text("STATE pyth"), ..all() }, &[1]),
        (Filter { text: text("%"), ..all() }, &[1]),
        (Filter { text: text("pro_ram"), ..all() }, &[]),
        (Filter { text: text("' OR 1 --"), ..all() }, &[]),
    ];
    let stores = Stores::from(store.clone());
    for (filter, expected) in cases {
        assert_eq!(listed(&store, filter), *expected, "{filter:?}");
        assert_eq!(stores.count(filter).unwrap(), expected.len() as u64, "{filter:?}");
        assert_eq!(stores.groups(filter).unwrap().len(), expected.len(), "{filter:?}");
    }
}

#[test]
fn pages_days_and_prefixes() {
    let (_folder, store) = scratch();
    let stores = Stores::from(store.clone());
    assert!(matches!(stores.find(None), Err(Error::Empty)));
    for number in 0..=0x20 {
        store.add_report(&report(number, "a")).unwrap();
    }
    let page = stores.list(&Filter::default(), RowRange { offset: 2, limit: 2 }).unwrap();
    assert_eq!(Vec::from_iter(page.into_iter().map(|row| row.id)), [id(0x1e), id(0x1d)]);
    assert_eq!(Vec::from_iter(stores.days("a").into_values()), [24, 9]);
    assert_eq!(stores.find(None).unwrap().1, id(0x20));
    assert_eq!(stores.find(Some(&id(0x20)[..15])).unwrap().1, id(0x20));
    assert!(matches!(stores.find(Some(&id(0x10)[..15])), Err(Error::AmbiguousId { .. })));
    for unknown in ["f", "", "../format", "%"] {
        assert!(matches!(stores.find(Some(unknown)), Err(Error::UnknownId(_))), "{unknown}");
    }
}
