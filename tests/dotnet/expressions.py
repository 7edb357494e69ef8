"""Seeded C# expressions over awkward values.

A template's `<name>` is filled from the table of that name. The templates keep clear of what differs between .NET
Framework, which towada follows, and .NET 10, which is the judge here (docs/csharp.md lists it): reals are never printed
or cast out of range, times move by whole milliseconds, and searches in text that is not plain ASCII are ordinal.
`/*seq*/` marks where the judge hides a sequence's type, since its LINQ would otherwise skip lambdas that Framework's runs.
"""

import random
import re


def words(text: str) -> list[str]:
    """The items of a table, which are separated by `¦` or a line break."""
    return [item.strip() for item in re.split(r"[¦\n]", text) if item.strip()]


LONG_TEXT = '"' + "the quick @brown fox, jumps;over @ the lazy dog " * 3 + '@end"'
# The columns of the input: each has a C# type and values to draw from.
COLUMNS: dict[str, tuple[str, list[str]]] = {
    "i": ("int", words("0 ¦ 1 ¦ -1 ¦ 2 ¦ 7 ¦ -13 ¦ 100 ¦ 255 ¦ 65536 ¦ 1234567 ¦ int.MaxValue ¦ int.MinValue")),
    "k": ("int", words("0 ¦ 0 ¦ 1 ¦ 1 ¦ 2 ¦ 2 ¦ 3 ¦ 4 ¦ 5 ¦ 13 ¦ -1")),
    "n": ("int?", words("null ¦ null ¦ 0 ¦ 1 ¦ -7 ¦ 42 ¦ int.MinValue")),
    "l": ("long", words("0 ¦ 1 ¦ -1 ¦ 3000000000 ¦ -987654321012 ¦ 635872000001234567 ¦ long.MaxValue ¦ long.MinValue")),
    "u": ("uint", words("0 ¦ 1 ¦ 4000000000 ¦ uint.MaxValue")),
    "ul": ("ulong", words("0 ¦ 5 ¦ 9223372036854775808 ¦ ulong.MaxValue")),
    "by": ("byte", words("0 ¦ 1 ¦ 65 ¦ 200 ¦ 255")),
    "sh": ("short", words("0 ¦ -1 ¦ 300 ¦ short.MinValue ¦ short.MaxValue")),
    "d": ("double", words("0 ¦ 0.5 ¦ 1.5 ¦ 2.5 ¦ -2.5 ¦ 0.1 ¦ -1234.5678 ¦ 1e10 ¦ 1e-7 ¦ 2147483647.5 ¦ 1e300 ¦ double.NaN ¦ double.NegativeInfinity")),
    "f": ("float", words("0 ¦ 0.1f ¦ -2.5f ¦ 16777216f ¦ 3e38f ¦ float.NaN")),
    "m": ("decimal", words("0m ¦ 1.10m ¦ 1.1m ¦ -2.500m ¦ 3m ¦ 0.5m ¦ 1234567.891m ¦ 0.0000001m ¦ 99.995m ¦ 1e20m ¦ decimal.MaxValue")),
    "p": ("bool?", words("null ¦ true ¦ false")),
    "c": ("char", words(r"'a' ¦ 'Z' ¦ ' ' ¦ ',' ¦ '7' ¦ 'é' ¦ '東' ¦ '\u00a0' ¦ '٣' ¦ '$' ¦ '\t' ¦ 'ß'")),
    "s": ("string", [LONG_TEXT, *words(r'''
        null ¦ "" ¦ " " ¦ "a" ¦ "abc" ¦ "a,b,,c," ¦ ",x" ¦ "  Mixed Case  " ¦ "twelve bytes" ¦ "thirteen byte" ¦ "aaaa"
        "straße ΣΑΣ ﬁ" ¦ "東京-大阪,é" ¦ "x😀y,😀" ¦ "\u00a0\tÉcole\u3000" ¦ "k::v::w" ¦ "one two\n" ¦ "a\nb\r\nab\n"
        "GET /a/12?x=345 200" ¦ "@a b@ @@ @" ¦ "50%25+%E6%9D%B1%FF%" ¦ "user@example.com; A.B@c.org"
    ''')]),
    "w": ("string", words('"" ¦ "a" ¦ "A" ¦ "b" ¦ "ab" ¦ "aB" ¦ "Banana" ¦ "banana split" ¦ "a1" ¦ "a10" ¦ "Zebra" ¦ "an"')),
    "num": ("string", words('''
        null ¦ "" ¦ "0" ¦ "42" ¦ " -7 " ¦ "+007" ¦ "1,234.50" ¦ "-.25" ¦ "3." ¦ "1e3" ¦ "ff" ¦ "0x1F" ¦ "2147483648" ¦ "12-"
        "(5)" ¦ "$1,000" ¦ "101" ¦ "FFFFFFFF" ¦ "99999999999999999999" ¦ "1 2" ¦ "true" ¦ "256"
    ''')),
    "ns": ("string", words('"3 1 4 1 5" ¦ "10" ¦ "9 -2 9 0" ¦ "1 x 2" ¦ "0 7 oops" ¦ "" ¦ "2147483647 1" ¦ "5 4 3 2 1 5 4 3 2 1 0 5"')),
    "t": ("DateTime", words('''
        DateTime.MinValue ¦ DateTime.MaxValue ¦ new DateTime(2016, 2, 29, 23, 59, 58, 7) ¦ new DateTime(2016, 1, 31)
        new DateTime(1969, 12, 31, 12, 0, 0) ¦ new DateTime(635872000001234567L) ¦ new DateTime(2005, 9, 9, 0, 4, 5, DateTimeKind.Utc)
    ''')),
    "ts": ("string", words('''
        null ¦ "2016-01-02" ¦ "1/2/2016 3:04:05 PM" ¦ "2016-03-04T05:06:07.1234567" ¦ "March 5, 2014" ¦ "2016-02-30" ¦ "13/1/2016"
        "2016-03-04T05:06:07Z" ¦ "2016-03-04 05:06:07+09:00" ¦ "Tue, 15 Mar 2016 08:00:00 GMT" ¦ "20160102" ¦ "never"
    ''')),
}

LEAVES = {name: words(text) for name, text in {
    "int": "i ¦ i ¦ k ¦ k ¦ 0 ¦ 1 ¦ 3 ¦ 10",
    "small": "k ¦ k ¦ 0 ¦ 1 ¦ 2 ¦ 3",
    "int?": "n",
    "long": "l ¦ l ¦ 5L",
    "double": "d ¦ d ¦ 2.0 ¦ 0.25",
    "decimal": "m ¦ m ¦ 0.10m ¦ 3m",
    "bool": "(k > 1) ¦ (p == true) ¦ (s == null) ¦ (i % 2 == 0)",
    "bool?": "p",
    "char": "c ¦ c ¦ ',' ¦ ' ' ¦ 'a' ¦ '-'",
    "string": 's ¦ s ¦ s ¦ s ¦ w ¦ num',
    "needle": 'w ¦ "a" ¦ "@" ¦ "," ¦ "ab" ¦ "aa" ¦ "the" ¦ "É" ¦ "😀" ¦ "jumps;over @ the lazy dog the quick @brown"',
    "word": 'w ¦ w ¦ "b" ¦ "AB" ¦ "an"',
    "DateTime": "t ¦ t ¦ new DateTime(2000, 1, 1)",
    "TimeSpan": "t.TimeOfDay ¦ TimeSpan.FromMinutes(k) ¦ new TimeSpan(l)",
    "pieces": "s.Split(' ') ¦ s.Split(',') ¦ ns.Split(' ')",
    "strings": "s.Split(' ') ¦ ns.Split(' ')",
    "ints": "ns.Split(' ').Select(int.Parse)/*seq*/ ¦ Enumerable.Range(1, k) ¦ new[] { i, k, 2 }",
    "number": "i ¦ k ¦ n ¦ l ¦ u ¦ ul ¦ by ¦ sh ¦ d ¦ f ¦ m ¦ c ¦ 1 ¦ 2u ¦ 3L ¦ 0.5 ¦ 1.5m",
    "exact": "i ¦ n ¦ l ¦ u ¦ ul ¦ by ¦ sh ¦ c",
    "printable": "i ¦ n ¦ l ¦ ul ¦ by ¦ m ¦ c ¦ p ¦ s ¦ t ¦ t.DayOfWeek ¦ t.TimeOfDay",
    "integer type": "sbyte ¦ byte ¦ short ¦ ushort ¦ int ¦ uint ¦ long ¦ ulong",
    "convert": "SByte ¦ Byte ¦ Int16 ¦ UInt16 ¦ Int32 ¦ UInt32 ¦ Int64 ¦ UInt64 ¦ Boolean ¦ Double ¦ Single ¦ Char",
    "arithmetic": "+ ¦ - ¦ * ¦ / ¦ %",
    "bitwise": "& ¦ | ¦ ^",
    "comparison": "== ¦ != ¦ < ¦ <= ¦ > ¦ >=",
    "ordinal": "StringComparison.Ordinal ¦ StringComparison.OrdinalIgnoreCase",
    "split options": "StringSplitOptions.None ¦ StringSplitOptions.RemoveEmptyEntries",
    "styles": "NumberStyles.Any ¦ NumberStyles.HexNumber ¦ NumberStyles.Float ¦ NumberStyles.None ¦ NumberStyles.Currency",
    "base": "2 ¦ 8 ¦ 10 ¦ 16",
    "encoding": "Encoding.UTF8 ¦ Encoding.Unicode ¦ Encoding.BigEndianUnicode ¦ Encoding.UTF32",
    "number format": '"N2" ¦ "F0" ¦ "F3" ¦ "E2" ¦ "G" ¦ "G4" ¦ "C" ¦ "D5" ¦ "X" ¦ "0.00" ¦ "#,##0.#" ¦ "0.0%" ¦ "000-00" ¦ "0;(0);nil" ¦ "0.0e+0" ¦ "Q"',
    "date format": r'"yyyy-MM-dd" ¦ "o" ¦ "s" ¦ "u" ¦ "d" ¦ "D" ¦ "G" ¦ "r" ¦ "M/d/yy h:mm tt" ¦ "ddd MMM" ¦ "HH:mm:ss.FFF" ¦ "yyyyMMdd" ¦ "%d" ¦ "x"',
    "span format": r'"c" ¦ "g" ¦ "G" ¦ @"hh\:mm" ¦ @"d\.hh" ¦ "hh:mm"',
    "char test": "IsDigit ¦ IsLetter ¦ IsLetterOrDigit ¦ IsUpper ¦ IsLower ¦ IsWhiteSpace ¦ IsPunctuation ¦ IsSymbol ¦ IsControl",
    "piece test": '''
        x.StartsWith("@", StringComparison.Ordinal) ¦ x.Contains("a") ¦ x == "b" ¦ x.Length > 1 ¦ x != "" ¦ x.Contains("e ")
        x.Contains("@") && x.Length > k ¦ x[0] == 'a' ¦ x.Equals("1") ¦ int.Parse(x) > 2 ¦ x.Contains(w)
    ''',
    "int test": "x > k ¦ x % 2 == 0 ¦ x != 1 ¦ 10 / x > 2 ¦ x < 5",
    "regex options": "RegexOptions.None ¦ RegexOptions.None ¦ RegexOptions.IgnoreCase ¦ RegexOptions.Multiline ¦ RegexOptions.Singleline",
    "replacement": '"" ¦ "-" ¦ "[$0]" ¦ "$1x" ¦ "$2$1" ¦ "${g}!" ¦ "$$ $9 $" ¦ "$`|$\'" ¦ "$+"',
    "atom": r"a ¦ b ¦ e ¦ , ¦ \s ¦ \w ¦ \w ¦ \d ¦ \W ¦ . ¦ . ¦ [a-e] ¦ [^ ,] ¦ [\w@.-] ¦ \p{Lu} ¦ \n ¦ é ¦ \u6771 ¦ [a-z-[aeiou]] ¦ \@",
    "quantifier": "+ ¦ + ¦ * ¦ ? ¦ +? ¦ *? ¦ {2} ¦ {1,3}",
    "term": "<atom> ¦ <atom><quantifier>",
}.items()}

TEMPLATES = {name: words(text) for name, text in {
    "int": '''
        (<int> <arithmetic> <int>) ¦ checked(<int> <arithmetic> k) ¦ (<int> <bitwise> <int>) ¦ (i << <int>) ¦ (<int> >> k) ¦ (~<int>)
        (<bool> ? <int> : <int>) ¦ (<int?> ?? <int>) ¦ (<int?>).Value ¦ (<int?>).GetValueOrDefault() ¦ ((int)<long>) ¦ ((int)<decimal>)
        checked((int)<double>) ¦ Convert.ToInt32(<double>) ¦ Convert.ToInt32(<decimal>) ¦ Math.Abs(<int>) ¦ Math.Max(<int>, <int>)
        Math.Sign(<double>) ¦ int.Parse(num) ¦ int.Parse(num, <styles>) ¦ Convert.ToInt32(num) ¦ <string>.Length ¦ (<char> + 0)
        ((int)<string>[<small>])
        <string>.IndexOf(<char>) ¦ <string>.IndexOf(<char>, <small>) ¦ <string>.IndexOf(<char>, <small>, <small>)
        <string>.LastIndexOf(<char>) ¦ <string>.LastIndexOf(<char>, <small>) ¦ <string>.IndexOfAny(new[] { <char>, '@' })
        <string>.IndexOf(<needle>, <ordinal>) ¦ <string>.IndexOf(<needle>, <small>, <ordinal>) ¦ <word>.IndexOf(<word>)
        <string>.LastIndexOf(<needle> + "", <ordinal>) * (w == "" ? 0 : 1) ¦ <string>.LastIndexOf("a", <small>, <ordinal>)
        Math.Sign(string.CompareOrdinal(<string>, <string>)) ¦ Math.Sign(string.Compare(<string>, <needle>, <ordinal>))
        string.Compare(<word>, <word>) ¦ string.Compare(<word>, <word>, true) ¦ <word>.CompareTo("é") ¦ <decimal>.CompareTo(<decimal>)
        Math.Sign(string.CompareOrdinal(w, <small>, <word>, 1, <small>)) ¦ <double>.CompareTo(<double>) ¦ DateTime.Compare(<DateTime>, t)
        <pieces>.Length ¦ <strings>.Count() ¦ <strings>.Count(x => <piece test>) ¦ <string>.Count(x => char.<char test>(x))
        <strings>.Sum(x => x.Length) ¦ <ints>.Sum() ¦ <ints>.Max() ¦ <ints>.Min() ¦ <ints>.First() ¦ <ints>.Last() ¦ <ints>.Single()
        <ints>.FirstOrDefault(x => <int test>) ¦ <ints>/*seq*/.LastOrDefault(x => <int test>) ¦ <ints>.ElementAt(<small>)
        <ints>.ElementAtOrDefault(<small>) ¦ <ints>.Aggregate((a, b) => a * 31 + b) ¦ <ints>.Aggregate(k, (a, b) => a - b)
        <ints>.ToArray()[<small>] ¦ <ints>.ToList()[<small>] ¦ Array.IndexOf(<pieces>, <needle>) ¦ <encoding>.GetByteCount(<string>)
        <DateTime>.Year ¦ <DateTime>.Month ¦ <DateTime>.Day ¦ <DateTime>.Hour ¦ <DateTime>.Millisecond ¦ <DateTime>.DayOfYear
        ((int)<DateTime>.DayOfWeek) ¦ <TimeSpan>.Days ¦ <TimeSpan>.Minutes ¦ DateTime.DaysInMonth(<DateTime>.Year, <small>)
        <match>.Index ¦ <match>.Length ¦ <match>.Groups[<small>].Index ¦ <match>.Groups.Count ¦ Regex.Matches(s, <pattern>).Count
        <strings>.ToDictionary(x => x, x => x.Length)[<needle>]
    ''',
    "small": "(<int> % 7) ¦ w.Length",
    "int?": "(<int?> <arithmetic> <int>) ¦ (<int> <bitwise> <int?>) ¦ (-<int?>) ¦ (s?.Length) ¦ (<bool> ? <int?> : null) ¦ <ints>.Max(x => x + n)",
    "long": '''
        (<long> <arithmetic> <long>) ¦ checked(l <arithmetic> <int>) ¦ (l << <int>) ¦ ((long)<int>) ¦ Convert.ToInt64(<double>)
        long.Parse(num, <styles>) ¦ <DateTime>.Ticks ¦ <TimeSpan>.Ticks ¦ Math.BigMul(<int>, <int>) ¦ <ints>.Sum(x => (long)x)
    ''',
    "double": '''
        (<double> <arithmetic> <double>) ¦ (<double> * <int>) ¦ ((double)<long>) ¦ ((double)m) ¦ ((double)f) ¦ Math.Round(<double>)
        Math.Round(<double>, <small>) ¦ Math.Round(<double>, MidpointRounding.AwayFromZero) ¦ Math.Floor(<double>) ¦ Math.Ceiling(<double>)
        Math.Truncate(<double>) ¦ Math.Sqrt(<double>) ¦ Math.Abs(<double>) ¦ Math.Min(<double>, <double>) ¦ Math.Log(<double>, 2)
        Math.Pow(<double>, <small>) ¦ Math.Exp(<double>) ¦ Math.Atan2(d, 2.0) ¦ Math.IEEERemainder(<double>, <double>) ¦ <ints>.Average()
        double.Parse(num) ¦ Convert.ToDouble(num)
    ''',
    "decimal": '''
        (<decimal> <arithmetic> <decimal>) ¦ (<decimal> <arithmetic> <decimal>) ¦ (m * <int>) ¦ ((decimal)<long>) ¦ (-<decimal>) ¦ ((decimal)d)
        Math.Round(<decimal>, <small>) ¦ Math.Round(<decimal>, 2, MidpointRounding.AwayFromZero) ¦ Math.Floor(<decimal>) ¦ Math.Abs(<decimal>)
        decimal.Truncate(<decimal>) ¦ Math.Max(<decimal>, <decimal>) ¦ decimal.Parse(num) ¦ decimal.Parse(num, NumberStyles.Any)
        <ints>.Sum(x => x * m) ¦ <ints>.Average(x => x * 1.0m)
    ''',
    "bool": '''
        (<bool> && <bool>) ¦ (<bool> || <bool>) ¦ (<bool> & <bool>) ¦ (!<bool>) ¦ (<bool?> ?? false) ¦ (<int> <comparison> <int>)
        (<int?> <comparison> <int?>) ¦ (<double> <comparison> <double>) ¦ (<decimal> <comparison> <decimal>) ¦ (<char> <comparison> <char>)
        (<DateTime> <comparison> <DateTime>) ¦ (<TimeSpan> <comparison> <TimeSpan>) ¦ (<string> == <string>) ¦ (<string> != <needle>)
        <string>.Contains(<needle>) ¦ <string>.StartsWith(<needle>, <ordinal>) ¦ <string>.EndsWith(<needle>, <ordinal>) ¦ w.StartsWith(<word>)
        <string>.Equals(<string>, <ordinal>) ¦ string.Equals(<word>, <word>, StringComparison.InvariantCultureIgnoreCase)
        string.IsNullOrEmpty(<string>) ¦ string.IsNullOrWhiteSpace(<string>) ¦ char.<char test>(<char>) ¦ char.<char test>(<string>, <small>)
        <strings>.Any() ¦ <strings>.Any(x => <piece test>) ¦ <strings>.All(x => <piece test>) ¦ <strings>.Contains(<needle>)
        <ints>.Any(x => <int test>) ¦ <ints>.Contains(<small>) ¦ <ints>.SequenceEqual(<ints>.ToArray()) ¦ <double>.Equals(<double>)
        <strings>.Contains(<word>, StringComparer.OrdinalIgnoreCase) ¦ double.IsNaN(<double>) ¦ bool.Parse(num)
        Regex.IsMatch(<string>, <pattern>, <regex options>) ¦ <match>.Success ¦ <match>.Groups[<small>].Success
    ''',
    "bool?": "(<bool?> <bitwise> <bool?>) ¦ (<bool> <bitwise> <bool?>) ¦ (!<bool?>) ¦ (s?.Contains(w))",
    "char": "<word>[<small>] ¦ char.ToUpper(<char>) ¦ char.ToLowerInvariant(<char>) ¦ ((char)('a' + k)) ¦ w.LastOrDefault()",
    "string": r'''
        (<string> + <printable>) ¦ (<printable> + "|" + <string>) ¦ (<bool> ? <string> : <string>) ¦ (<string> ?? <word>) ¦ (s?.Trim())
        <string>.Substring(<small>) ¦ <string>.Substring(<small>, <small>) ¦ <string>.Remove(<small>, <small>) ¦ <string>.Insert(<small>, <word>)
        <string>.Replace(<needle>, <word>) ¦ <string>.Replace(<char>, <char>) ¦ <string>.Trim() ¦ <string>.TrimStart() ¦ <string>.TrimEnd(<char>, 'a')
        <string>.Trim(<char>) ¦ <string>.PadLeft(<small> * 4) ¦ <string>.PadRight(<small> * 4, <char>) ¦ <string>.ToUpper() ¦ <string>.ToLower()
        <string>.ToUpperInvariant() ¦ <string>.ToLowerInvariant() ¦ new string(<char>, <small>) ¦ new string(<string>.Reverse().ToArray())
        <pieces>[<small>] ¦ <pieces>.First() ¦ <pieces>.Last() ¦ <pieces>.LastOrDefault() ¦ <pieces>.ElementAtOrDefault(<small>)
        <strings>.FirstOrDefault(x => <piece test>) ¦ <strings>.Single(x => <piece test>) ¦ string.Join("|", <strings>) ¦ string.Join(w, <ints>)
        string.Join("|", <strings>) ¦ string.Concat(<strings>) ¦ string.Concat(<printable>, <printable>) ¦ new[] { w, "a", "B" }.Max()
        <strings>.Aggregate("", (a, b) => b + a) ¦ string.Join(",", <strings>.GroupBy(x => x.Length).Select(g => g.Key + ":" + g.Count() + g.Last()))
        string.Format("{0}/{1,8}/{0,-6}|{{}}", <printable>, <printable>) ¦ $"{(<printable>)}:{(<int>):000}:{m,12:F1}" ¦ (<printable>).ToString()
        <int>.ToString(<number format>) ¦ <long>.ToString(<number format>) ¦ m.ToString(<number format>) ¦ Convert.ToString(<int>, <base>)
        <DateTime>.ToString(<date format>) ¦ <DateTime>.ToString(<date format>, CultureInfo.InvariantCulture) ¦ <DateTime>.ToShortDateString()
        <TimeSpan>.ToString(<span format>) ¦ <DateTime>.Kind.ToString() ¦ <DateTime>.DayOfWeek.ToString("D") ¦ Convert.ToString(<printable>)
        Convert.ToBase64String(<encoding>.GetBytes(<string>)) ¦ BitConverter.ToString(<encoding>.GetBytes(<string>))
        BitConverter.ToString(Convert.FromBase64String(num)) ¦ Encoding.UTF8.GetString(<encoding>.GetBytes(<string>))
        Uri.EscapeDataString(s) ¦ Uri.UnescapeDataString(<string>) ¦ Regex.Escape(<string>) ¦ Path.GetExtension(<string>)
        <match>.Value ¦ <match>.Groups[<small>].Value ¦ <match>.Groups["g"].Value ¦ Regex.Replace(<string>, <pattern>, <replacement>)
        Regex.Replace(s, <pattern>, <replacement>, <regex options>) ¦ Regex.Replace(s, <pattern>, x => x.Index + x.Groups[1].Value)
    ''',
    "DateTime": '''
        <DateTime>.AddDays(<int>) ¦ <DateTime>.AddHours(k / 4.0) ¦ <DateTime>.AddSeconds(<int>) ¦ <DateTime>.AddMonths(<int>) ¦ <DateTime>.AddYears(<small>)
        <DateTime>.AddTicks(<long>) ¦ (<DateTime> + <TimeSpan>) ¦ (<DateTime> - <TimeSpan>) ¦ <DateTime>.Date ¦ <DateTime>.ToUniversalTime()
        <DateTime>.ToLocalTime() ¦ new DateTime(2016, <small>, <small> + 27) ¦ new DateTime(<long>) ¦ DateTime.Parse(ts) ¦ Convert.ToDateTime(ts)
        DateTime.Parse(ts, CultureInfo.InvariantCulture, DateTimeStyles.AdjustToUniversal) ¦ DateTime.ParseExact(ts, "yyyy-MM-dd", null)
        DateTime.ParseExact(ts, new[] { "yyyyMMdd", "M/d/yyyy h:mm:ss tt" }, null, DateTimeStyles.None)
    ''',
    "TimeSpan": "(<DateTime> - <DateTime>) ¦ (<TimeSpan> + <TimeSpan>) ¦ (-<TimeSpan>) ¦ new TimeSpan(<small>, <int>, 7) ¦ TimeSpan.FromHours((double)<int>)",
    "pieces": '''
        <string>.Split(<char>) ¦ <string>.Split(',', ' ', <char>) ¦ <string>.Split() ¦ <string>.Split(new[] { <char> }, <small>)
        <string>.Split(new[] { <char> }, <split options>) ¦ <string>.Split(new[] { ',', ' ' }, <small>, <split options>)
        <string>.Split(new[] { "::", "aa", "a" }, <split options>) ¦ <string>.Split(new[] { <needle> + "" , "the" }, <small>, <split options>)
        Regex.Split(s, <pattern>)
    ''',
    "strings": '''
        <pieces> ¦ <pieces> ¦ <pieces>.Where(x => <piece test>)/*seq*/ ¦ <strings>.Where((x, j) => j % 2 == 0) ¦ <strings>.Select(x => x.ToUpper() + k)/*seq*/
        <strings>.Select((x, j) => j + x)/*seq*/ ¦ <strings>.Select(x => x.Substring(1))/*seq*/ ¦ <strings>.Skip(<small>) ¦ <strings>.Take(<small>)/*seq*/
        <strings>.TakeWhile(x => <piece test>) ¦ <strings>.SkipWhile(x => <piece test>) ¦ <strings>.Distinct() ¦ <strings>/*seq*/.Reverse()
        <strings>.OrderBy(x => x, StringComparer.Ordinal)/*seq*/ ¦ <strings>.OrderByDescending(x => x.Length).ThenBy(x => x, StringComparer.Ordinal)/*seq*/
        <strings>.SelectMany(x => x.Split('a'))/*seq*/ ¦ <strings>.Except(<pieces>) ¦ <strings>.Union(<pieces>) ¦ <ints>.Select(x => "#" + x)/*seq*/
        new[] { w, "b", "A", "a" }.OrderBy(x => x) ¦ Regex.Matches(s, <pattern>).Cast<Match>().Select(x => x.Value + x.Index)
        <strings>.Zip(<pieces>, (a, b) => a + b) ¦ <strings>.DefaultIfEmpty("none")/*seq*/ ¦ <strings>.Distinct(StringComparer.OrdinalIgnoreCase)
    ''',
    "ints": '''
        <ints>.Where(x => <int test>)/*seq*/ ¦ <ints>.Select(x => x * k)/*seq*/ ¦ <ints>.Select(x => 12 / x)/*seq*/ ¦ <ints>.Take(<small>)/*seq*/
        <ints>.Skip(<small>) ¦ <ints>.TakeWhile(x => <int test>) ¦ <ints>.SkipWhile(x => <int test>) ¦ <ints>.Distinct()/*seq*/
        <ints>.OrderBy(x => x % 3)/*seq*/ ¦ <ints>.Concat(new[] { k })/*seq*/ ¦ <ints>.Intersect(new[] { 1, k, 5 }) ¦ <strings>.Select(x => x.Length)/*seq*/
        Enumerable.Range(0, <small>).Select(j => ns.Split(' ')[j].Length)/*seq*/ ¦ Enumerable.Repeat(<int>, <small>)
        Enumerable.Range(0, 3).SelectMany(j => Enumerable.Range(j, 2), (a, b) => a * b + k)
    ''',
    # Any pair of types, so that promotion and compile errors are compared too.
    "mixed": '''
        (<number> <arithmetic> <number>) ¦ checked(<exact> <arithmetic> <exact>) ¦ (<number> <comparison> <number>) ¦ (<number> <bitwise> <number>)
        (<number> << <number>) ¦ (-<number>) ¦ (~<number>) ¦ (<bool> ? <number> : <number>) ¦ (n ?? <number>) ¦ ((<integer type>)<exact>)
        checked((<integer type>)<number>) ¦ ((float)<number>) ¦ Convert.To<convert>(<number>) ¦ Convert.To<convert>(num) ¦ Math.Max(<number>, m)
        <integer type>.Parse(num) ¦ Convert.ToInt32(num ?? "1", <base>) ¦ Convert.ToByte(num + "1", <base>) ¦ Convert.ToInt64(num + "0", <base>)
    ''',
    "match": "Regex.Match(<string>, <pattern>) ¦ Regex.Match(s, <pattern>, <regex options>) ¦ new Regex(<pattern>).Match(s)",
    "pattern": '@"<term>" ¦ @"<term><term>" ¦ @"<term><term>" ¦ @"(<term>)(<term>)"',
    "term": r'''
        <term><term> ¦ (<term>) ¦ (?P<term>) ¦ (<term>|<term>) ¦ (?:<atom><term>)<quantifier> ¦ (<atom>)<quantifier> ¦ ^<term> ¦ <term>$ ¦ <term>\Z
        \b<term> ¦ (?=<term>) ¦ (?!<atom>)<term> ¦ (?<=<atom>)<term> ¦ (?<![a-e]+)<atom> ¦ (<atom>)\1 ¦ (?><term>) ¦ (?i:<term>) ¦ <term>)
    ''',
}.items()}
ROOTS = ["int"] * 3 + ["string"] * 5 + ["bool", "mixed"] * 2 + ["int?", "long", "double", "decimal", "bool?", "char", "DateTime", "TimeSpan"]
HOLE = re.compile("<(" + "|".join(map(re.escape, LEAVES | TEMPLATES)) + ")>")


def expression(rng: random.Random, name: str, depth: int) -> str:
    nest = name in TEMPLATES and (depth > 0 or name not in LEAVES)
    template = rng.choice(TEMPLATES[name] if nest else LEAVES[name])
    return HOLE.sub(lambda hole: expression(rng, hole[1], rng.randrange(max(depth, 1))), template).replace("(?P", "(?<g>")


def generate(seed: int, count: int, rows: int) -> tuple[list[str], list[list[str]]]:
    """Distinct expressions, and rows of literals in which every value of each column occurs if there is room."""
    rng = random.Random(seed)
    expressions = list(dict.fromkeys(expression(rng, rng.choice(ROOTS), rng.randint(1, 3)) for _ in range(count)))
    columns = [[f"({ty})({value})" for value in rng.sample(values * -(-rows // len(values)), rows)] for ty, values in COLUMNS.values()]
    return expressions, [list(row) for row in zip(*columns, strict=True)]
