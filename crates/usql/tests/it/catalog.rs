//! What catalog statements lower to, against the catalog of `programs/stored.usql`.

use std::cell::Cell;
use std::sync::Arc;

use towada_ir::catalog::{Catalog, Change, Definition};
use towada_ir::{Destination, Expr, FileInfo, Host, JoinKind, Operator, Result, ScanSource, Span};
use towada_usql::Options;

use crate::limits::{assert_refused, job, joined};
use crate::{compile, with_stack};

fn kinds(source: &str) -> Vec<&'static str> {
    let kind = |change: &Change| match change {
        Change::Truncate { partitions: None, .. } => "truncate",
        Change::Truncate { .. } => "empty",
        Change::Insert { .. } => "insert",
        Change::Alter { .. } => "alter",
        _ => "other",
    };
    job(source).changes.iter().map(kind).collect()
}

#[test]
fn the_catalog_is_read_once_and_only_when_needed() {
    struct Counting(Cell<usize>);
    impl Host for Counting {
        fn catalog(&self) -> Result<Arc<Catalog>> {
            self.0.set(self.0.get() + 1);
            Ok(Arc::default())
        }
        fn file(&self, _: &str) -> Result<Option<FileInfo>> {
            Ok(None)
        }
    }
    let reads = |source: &str| {
        let host = Counting(Cell::new(0));
        assert!(towada_usql::compile(source, &Options::default(), &host).job.is_some());
        host.0.get()
    };
    let plain = r#"USE master; DECLARE FUNCTION @f(@n int) RETURNS @r AS BEGIN @r = SELECT * FROM (VALUES (@n)) AS t(n); END;
                   OUTPUT @f(1) TO "a" USING Outputters.Csv();"#;
    assert_eq!(reads(plain), 0);
    assert_eq!(reads("CREATE DATABASE D; USE D; CREATE TABLE T (n int); DROP TABLE T;"), 1);
}

#[test]
fn conditions_that_are_settled_make_no_change() {
    let source = r#"CREATE DATABASE IF NOT EXISTS Port; CREATE TABLE IF NOT EXISTS Ships (n int); DROP VIEW IF EXISTS Ships;
        DROP SCHEMA IF EXISTS Nowhere.s; ALTER TABLE Calls ADD IF NOT EXISTS PARTITION (new DateTime(2020, 1, 1), "a");
        ALTER TABLE Calls DROP IF EXISTS PARTITION (DateTime.MinValue, "z"); DROP STATISTICS IF EXISTS s ON Ships;"#;
    assert_eq!(job(source).changes, []);
}

#[test]
fn a_rebuild_removes_old_files_before_the_scripts_own_rows_arrive() {
    let insert = r#"INSERT INTO Ships VALUES (1, "a", null);"#;
    assert_eq!(kinds(&format!("{insert} ALTER TABLE Ships REBUILD;")), ["truncate", "insert", "insert"]);
    assert_eq!(kinds(&format!("ALTER TABLE Ships REBUILD; {insert} ALTER TABLE Ships REBUILD;")).len(), 3);
    assert_eq!(kinds("TRUNCATE TABLE Ships; ALTER TABLE Ships REBUILD;"), ["truncate"]);
    assert_eq!(
        kinds("CREATE CLUSTERED INDEX i ON Heap (id) DISTRIBUTED BY HASH (id);"),
        ["alter", "truncate", "insert"]
    );
}

#[test]
fn a_rebuild_leaves_out_the_partitions_that_the_script_emptied() {
    let job = job(r#"TRUNCATE TABLE Calls PARTITION (new DateTime(2020, 1, 1), "a"); ALTER TABLE Calls REBUILD;"#);
    assert!(matches!(&job[job.outputs[0].input].operator, Operator::Join(join) if join.kind == JoinKind::Anti));
}

#[test]
fn no_span_of_a_stored_body_leaves_the_front_end() {
    let source = r#"IMPORT PACKAGE Tools AS t; @r = SELECT t.@invert(id) AS id FROM Heavy;
                    Port.dock.Publish(@r); OUTPUT Port.dock.Inner TO "/inner.csv" USING Outputters.Csv();"#;
    let (job, mut spans) = (job(source), Vec::<Span>::new());
    let walk = |expr: &Expr, spans: &mut Vec<Span>| {
        expr.any(&mut |expr| {
            spans.push(expr.span);
            false
        })
    };
    for node in &job.nodes {
        spans.push(node.span);
        match &node.operator {
            Operator::Project(items) => items.iter().for_each(|item| _ = walk(item, &mut spans)),
            Operator::Filter(predicate) => _ = walk(predicate, &mut spans),
            Operator::Aggregate { calls, .. } => spans.extend(calls.iter().map(|call| call.span)),
            Operator::Window(window) => spans.extend(window.calls.iter().map(|call| call.span)),
            Operator::Scan(scan) => match &scan.source {
                ScanSource::Paths(paths) => spans.extend(paths.iter().map(|path| path.span)),
                ScanSource::Table { .. } => {}
            },
            _ => {}
        }
    }
    assert!(spans.iter().all(|span| source.get(span.range()).is_some()));
    let Destination::Files(path) = &job.outputs[0].destination else { panic!() };
    assert_eq!([job.outputs[0].span, path.span].map(|span| &source[span.range()]), ["Port.dock.Publish(@r)"; 2]);
    let Change::Create { definition: Definition::Code(view), .. } = &job.changes[0] else { panic!() };
    assert_eq!(&*view.text, "CREATE VIEW Inner AS SELECT 1 / id AS id FROM master..Ships");
}

#[test]
fn a_fault_two_calls_down_is_shown_at_the_scripts_call() {
    let source = "@r = SELECT * FROM Indirect() AS i;";
    let [error] = &compile(source).diagnostics[..] else { panic!() };
    assert_eq!(&source[error.span.unwrap().range()], "Indirect()");
    assert!(error.message.starts_with("in line 3 of the function `master.dbo.Broken`"), "{error}");
}

#[test]
fn stored_definitions_stop_at_their_limits() {
    with_stack(|| {
        assert_refused("@r = Endless();", "recursion");
        assert_refused("@r = SELECT * FROM Circle;", "recursion");
    });
}

#[test]
fn inserts_share_one_list_of_partitions() {
    let labels = joined(10_000, "", |i| format!("ALTER TABLE T ADD PARTITION ({i});"));
    let inserts = "INSERT INTO T ON INTEGRITY VIOLATION MOVE TO PARTITION (0) VALUES (1, 2);".repeat(100);
    let job = job(&format!("CREATE TABLE T (a int, p int) PARTITIONED BY (p); {labels} {inserts}"));
    let rows = job.nodes.iter().map(|node| if let Operator::Values(rows) = &node.operator { rows.len() } else { 0 });
    assert_eq!(rows.sum::<usize>(), 10_100);
}

#[test]
fn each_catalog_view_has_rows_of_its_columns() {
    let views = "databases schemas objects tables views functions types columns indexes index_columns distributions \
                 distribution_columns partitions partition_parameters partition_range_values";
    for view in views.split_whitespace().map(|view| format!("usql.{view}")).chain(["Port.usql.types".into()]) {
        let job = job(&format!(r#"OUTPUT {view} TO "a" USING Outputters.Csv();"#));
        let Operator::Values(rows) = &job.nodes[0].operator else { panic!() };
        let columns = &job.nodes[0].columns;
        assert!(!rows.is_empty(), "{view}");
        for row in rows {
            assert_eq!(row.len(), columns.len(), "{view}");
            assert!(row.iter().zip(columns).all(|(value, column)| column.ty.nullable || !value.is_null()), "{view}");
        }
    }
}
