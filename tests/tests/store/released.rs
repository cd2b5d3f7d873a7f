//! What the first release wrote opens whole. `tests/fixtures/make-store` made these files.

use lastgasp_tests::*;

#[test]
fn the_store_of_format_1_opens_whole() {
    let sandbox = Sandbox::new();
    let fixture = repository().join("tests/fixtures/store-1");
    sandbox.command("cp").arg("-r").arg(&fixture).arg(sandbox.store()).succeed();
    let groups = sandbox.lastgasp(["groups", "--json"]).json();
    assert_eq!(Vec::from_iter(items(&groups).iter().map(|group| &group["count"])), [2, 1]);
    assert_eq!(Vec::from_iter(sandbox.list().iter().map(|row| &row["event"])), ["crashed"; 3]);

    let reports = sandbox.reports();
    assert_eq!(reports.len(), 3);
    for report in reports {
        let id = report["id"].as_str().unwrap();
        let written = sandbox.command("zstdcat").arg(fixture.join(format!("reports/{id}.json.zst"))).json();
        assert_opens_whole(&sandbox, &report, &written);
    }
}

#[test]
fn the_bundle_of_format_1_opens_whole() {
    let sandbox = Sandbox::new();
    let fixture = repository().join("tests/fixtures/bundle-1.lastgasp");
    sandbox.lastgasp(["import"]).arg(&fixture).succeed();
    let written = sandbox.command("tar").args(["--zstd", "-xOf"]).arg(&fixture).arg("lastgasp-report.json").json();
    assert_opens_whole(&sandbox, &sandbox.report(), &written);
}

fn assert_opens_whole(sandbox: &Sandbox, shown: &Value, written: &Value) {
    let id = written["id"].as_str().unwrap();
    assert_holds(shown, written, id);
    assert_eq!((&shown["event"], &shown["blame"]["trace"]), (&"crashed".into(), &0.into()), "{id}");

    // An export reads all of the snapshot, and a second analysis needs its signal, registers and memory.
    sandbox.lastgasp(["export", id, "--format", "bundle", "-o", "again"]).succeed();
    let other = Sandbox::new();
    other.command("tar").args(["--zstd", "-xf"]).arg(sandbox.path().join("again")).succeed();
    other.lastgasp(["import", "snapshot.core"]).succeed();
    let analysed = other.report();
    for part in ["/signal/name", "/signal/code", "/process/command_line", "/threads/0/registers", "/instruction/bytes"]
    {
        assert_holds(analysed.pointer(part).unwrap(), written.pointer(part).unwrap(), &format!("{id}{part}"));
    }
}

/// Fields may be added, but none that was written may be lost or changed.
fn assert_holds(shown: &Value, written: &Value, path: &str) {
    match written {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, value)| assert_holds(&shown[name], value, &format!("{path}.{name}")))
        }
        Value::Array(elements) => {
            assert_eq!(items(shown).len(), elements.len(), "{path}");
            items(shown).iter().zip(elements).for_each(|(shown, written)| assert_holds(shown, written, path));
        }
        _ => assert_eq!(shown, written, "{path}"),
    }
}
