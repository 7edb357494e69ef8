//! Reserved words, and hints for the habits that other SQL dialects teach.

/// U-SQL reserves every name in capitals. Only the words that its grammar needs are refused here.
#[rustfmt::skip]
pub(super) fn is_keyword(word: &str) -> bool {
    matches!(word,
        "ALL" | "AND" | "ANTISEMIJOIN" | "APPLY" | "AS" | "ASC" | "BEGIN" | "BETWEEN" | "BY" | "CASE" | "COMBINE"
        | "CREATE" | "CROSS" | "DECLARE" | "DEFAULT" | "DESC" | "DISTINCT" | "DO" | "DROP" | "ELSE" | "ELSEIF" | "END"
        | "ESCAPE" | "EXCEPT" | "EXPLODE" | "EXTERNAL" | "EXTRACT" | "FETCH" | "FOLLOWING" | "FOR" | "FROM" | "FULL"
        | "GROUP" | "HAVING" | "IF" | "IN" | "INNER" | "INSERT" | "INTERSECT" | "INTO" | "IS" | "JOIN" | "LEFT" | "LIKE"
        | "NOT" | "NULL" | "OFFSET" | "ON" | "ONLY" | "OPTION" | "OR" | "ORDER" | "OUTER" | "OUTPUT" | "OVER"
        | "PARTITION" | "PIVOT" | "PRECEDING" | "PRESORT" | "PROCESS" | "PRODUCE" | "READONLY" | "REDUCE" | "REQUIRED"
        | "RIGHT" | "ROW" | "ROWS" | "SAMPLE" | "SELECT" | "SEMIJOIN" | "SORTED" | "THEN" | "TO" | "UNION" | "UNPIVOT"
        | "USING" | "VALUES" | "WHEN" | "WHERE" | "WITH")
}

#[rustfmt::skip]
pub(super) fn is_type_keyword(word: &str) -> bool {
    matches!(word,
        "bool" | "byte" | "char" | "decimal" | "double" | "float" | "int" | "long" | "object" | "sbyte" | "short"
        | "string" | "uint" | "ulong" | "ushort" | "void")
}

#[rustfmt::skip]
pub(super) fn is_reserved(word: &str) -> bool {
    is_keyword(word) || is_type_keyword(word) || matches!(word,
        "abstract" | "as" | "base" | "break" | "case" | "catch" | "checked" | "class" | "const" | "continue"
        | "default" | "delegate" | "do" | "else" | "enum" | "event" | "explicit" | "extern" | "false" | "finally"
        | "fixed" | "for" | "foreach" | "goto" | "if" | "implicit" | "in" | "interface" | "internal" | "is" | "lock"
        | "namespace" | "new" | "null" | "operator" | "out" | "override" | "params" | "private" | "protected"
        | "public" | "readonly" | "ref" | "return" | "sealed" | "sizeof" | "stackalloc" | "static" | "struct"
        | "switch" | "this" | "throw" | "true" | "try" | "typeof" | "unchecked" | "unsafe" | "using" | "virtual"
        | "volatile" | "while")
}

/// Reserved words that can begin an expression.
#[rustfmt::skip]
pub(super) fn starts_operand(word: &str) -> bool {
    is_type_keyword(word) || matches!(word,
        "CASE" | "NULL" | "checked" | "default" | "delegate" | "false" | "new" | "null" | "sizeof" | "true" | "typeof"
        | "unchecked")
}

#[rustfmt::skip]
pub(super) fn is_aggregate(word: &str) -> bool {
    matches!(word,
        "AGG" | "ANY_VALUE" | "ARRAY_AGG" | "AVG" | "COUNT" | "CUME_DIST" | "DENSE_RANK" | "FIRST_VALUE" | "LAG"
        | "LAST_VALUE" | "LEAD" | "MAP_AGG" | "MAX" | "MIN" | "NTILE" | "PERCENTILE_CONT" | "PERCENTILE_DISC"
        | "PERCENT_RANK" | "RANK" | "ROW_NUMBER" | "STDEV" | "STDEVP" | "SUM" | "VAR" | "VARP")
}

pub(super) const STATEMENTS: [&str; 17] = [
    "ALTER",
    "CREATE",
    "DECLARE",
    "DEPLOY",
    "DROP",
    "EXPORT",
    "IF",
    "IMPORT",
    "INSERT",
    "OUTPUT",
    "RAISE",
    "REFERENCE",
    "RETURN",
    "SET",
    "TRUNCATE",
    "USE",
    "USING",
];

/// What to try when `found` was not expected after `previous`. `rest` is the script from `found` on.
pub(super) fn hint(previous: &str, found: &str, rest: &str) -> Option<String> {
    let capitalised = |word: &str| {
        let upper = (word.len() < 16).then(|| word.to_ascii_uppercase()).filter(|upper| upper != word)?;
        let known = is_keyword(&upper) || STATEMENTS.contains(&&*upper);
        known.then(|| format!("keywords are upper case: write `{upper}`"))
    };
    let habit = match (previous, found) {
        (_, "--") | ("--", _) => "a comment starts with `//`",
        ("TOP", _) | (_, "LIMIT" | "limit") => "to take the first rows, write `ORDER BY ... FETCH n ROWS`",
        (_, "WITH") => "name each step with a rowset variable: `@step = SELECT ...;`",
        ("(", "SELECT") => "an expression cannot hold a subquery; join to it, or use SEMIJOIN",
        ("(", "*") => "only COUNT takes `*`, and it is upper case",
        (_, "AS")
            if previous.starts_with(|c: char| c.is_alphanumeric() || c == '_')
                && rest.split_once(')').is_some_and(|(inside, _)| inside.split_whitespace().count() <= 2) =>
        {
            "there is no CAST; write C#'s `(int) x`, `x.ToString()` or `int.Parse(x)`"
        }
        ("<", ">") => "write `!=` for \"not equal\"",
        _ if rest.starts_with(['“', '”', '‘', '’']) => "write straight quotes",
        _ => return capitalised(found).or_else(|| capitalised(previous).filter(|_| previous != "null")),
    };
    Some(habit.to_owned())
}
