//! Chains of any length stay flat, and whatever passes a limit is refused by the limit's word.

use towada_ir::{Expr, Job, Operator};

use crate::{compile, with_stack};

const INPUT: &str = r#"@t = EXTRACT x int, s string FROM "in.csv" USING Extractors.Csv();"#;
const OUTPUT: &str = r#"OUTPUT @r TO "out.csv" USING Outputters.Csv();"#;

fn selecting(item: &str) -> String {
    format!("{INPUT} @r = SELECT {item} AS y FROM @t; {OUTPUT}")
}

pub(crate) fn joined(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

pub(crate) fn job(source: &str) -> Job {
    let compiled = compile(source);
    compiled.job.unwrap_or_else(|| panic!("{:?}", compiled.diagnostics))
}

pub(crate) fn assert_refused(source: &str, word: &str) {
    let errors = compile(source).diagnostics;
    assert!(matches!(&errors[..], [only] if only.message.contains(word) && only.span.is_some()), "{errors:?}");
}

fn depth(expr: &Expr) -> usize {
    1 + expr.args.iter().map(depth).max().unwrap_or(0)
}

#[test]
fn long_chains_lower_to_shallow_trees() {
    let n = 3000;
    let chains = [
        joined(n, " + ", |_| "x".into()),
        joined(n, " + ", |_| "s".into()),
        joined(n, " OR ", |i| format!("x == {i}")),
        joined(n, " ?? ", |_| "s".into()),
        joined(n, "", |i| format!("x == {i} ? {i} : ")) + "0",
        format!("CASE x {} ELSE 0 END", joined(n, " ", |i| format!("WHEN {i} THEN {i}"))),
        format!("x IN ({})", joined(n, ", ", |i| i.to_string())),
        format!("s{}", ".Trim()".repeat(n)),
        format!("s{}", "?.Trim()".repeat(n)),
        format!(
            "((Func<int, int>) (v => {{ {} return 0; }}))(x)",
            joined(n, "", |i| format!("if (v == {i}) return 1; else "))
        ),
    ];
    with_stack(move || {
        for chain in chains {
            for node in job(&selecting(&chain)).nodes {
                if let Operator::Project(items) = node.operator {
                    assert!(items.iter().all(|item| depth(item) < 200), "{}", &chain[..40]);
                }
            }
        }
    });
}

#[test]
fn a_chain_of_unions_is_one_node() {
    let chain = joined(2000, " UNION ALL ", |i| format!("SELECT x + {i} AS x FROM @t"));
    let job = job(&format!("{INPUT} @r = {chain}; {OUTPUT}"));
    let unions: Vec<_> = job.nodes.iter().filter(|node| matches!(node.operator, Operator::Union)).collect();
    assert!(matches!(unions[..], [only] if only.inputs.len() == 2000));
}

#[test]
fn a_reused_rowset_is_shared() {
    let doubling = "@r = SELECT x FROM @r UNION ALL SELECT x FROM @r;".repeat(2000);
    assert!(job(&format!("{INPUT} @r = SELECT x FROM @t; {doubling} {OUTPUT}")).nodes.len() < 7000);
}

#[test]
fn nesting_stops_at_its_limit() {
    with_stack(|| {
        let forms =
            [("(", ")"), ("Math.Abs(", ")"), ("~", ""), ("(int) ", ""), ("CASE WHEN true THEN ", " ELSE 0 END")];
        for (open, close) in forms {
            let nested = |levels: usize| selecting(&format!("{}x{}", open.repeat(levels), close.repeat(levels)));
            job(&nested(999));
            assert_refused(&nested(1001), "nesting");
            assert_refused(&nested(100_000), "nesting");
        }
        assert_refused(&"IF true THEN ".repeat(2000), "nesting");
        assert_refused(&format!("@r = {}", "SELECT * FROM (".repeat(2000)), "nesting");
        assert_refused(&format!("DECLARE @a {} = null;", "SqlArray<".repeat(2000)), "nesting");
        assert_refused(&selecting(&format!("s{}.Count()", ".Select(a => new { a, b = a })".repeat(60))), "nesting");
    });
}

#[test]
fn definitions_stop_at_their_limits() {
    with_stack(|| {
        assert_refused("DECLARE FUNCTION @f() RETURNS @r AS BEGIN @r = @f(); END; @r = @f();", "recursion");
        assert_refused("DECLARE VIEW @v AS SELECT * FROM @v; @r = @v;", "recursion");
        let doubling = joined(40, "", |i| format!("DECLARE @f{} Func<int, int> = n => @f{i}(@f{i}(n));", i + 1));
        assert_refused(&format!("DECLARE @f0 Func<int, int> = n => n; {doubling}"), "expansion");
        let doubling = joined(40, "", |i| format!("DECLARE PROCEDURE @p{}() BEGIN @p{i}(); @p{i}(); END;", i + 1));
        assert_refused(&format!("DECLARE PROCEDURE @p0() BEGIN END; {doubling} @p40();"), "expansion");
    });
}

#[test]
fn a_rowset_has_at_most_32768_columns() {
    let wide =
        |columns| format!("{INPUT} @r = SELECT {} FROM @t; {OUTPUT}", joined(columns, ",", |i| format!("x AS c{i}")));
    assert_eq!(job(&wide(32_768)).outputs[0].columns.len(), 32_768);
    assert_refused(&wide(32_769), "column-count");
}
