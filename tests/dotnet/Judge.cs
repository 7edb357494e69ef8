// Runs each generated expression on each row, and prints a line of JSON for it: its static type, and its value or
// exception on each row. differential.py writes the other half of this class.
using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Text;
using System.Text.Json;

static partial class Judge
{
    static void Main()
    {
        var culture = (CultureInfo)CultureInfo.GetCultureInfo("en-US").Clone();
        culture.DateTimeFormat.ShortTimePattern = "h:mm tt";
        culture.DateTimeFormat.LongTimePattern = "h:mm:ss tt";
        culture.NumberFormat.NumberDecimalDigits = 2;
        culture.NumberFormat.CurrencyNegativePattern = 0;
        CultureInfo.CurrentCulture = culture;
        RunAll();
    }

    // Hides the type of a sequence, so that LINQ takes no short cut through it.
    static IEnumerable<T> Opaque<T>(this IEnumerable<T> source)
    {
        if (source == null) throw new ArgumentNullException();
        return Each(source);
    }

    static IEnumerable<T> Each<T>(IEnumerable<T> source)
    {
        foreach (var item in source) yield return item;
    }

    static void Run<T>(int number, Func<int, T> expression)
    {
        var results = Enumerable.Range(0, Rows).Select(row =>
        {
            try { return new[] { "value", Show(expression(row)) }; }
            catch (Exception error) { return new[] { "exception", error.GetType().Name }; }
        });
        var plain = Nullable.GetUnderlyingType(typeof(T));
        var type = plain == null ? typeof(T).Name : plain.Name + "?";
        Console.WriteLine(JsonSerializer.Serialize(new object[] { number, type, results.ToArray() }));
    }

    // The same text as SHOW in differential.py makes towada give.
    static string Show(object value)
    {
        switch (value)
        {
            case null: return null;
            case string text: return Encoding.UTF8.GetString(Encoding.UTF8.GetBytes(text));
            case char unit: return ((int)unit).ToString();
            case float real: return Show((double)real);
            case double real: return (real + 0.0).ToString("E16", CultureInfo.InvariantCulture);
            case DateTime time: return time.ToString("o");
            case TimeSpan span: return span.Ticks.ToString();
            default: return value.ToString();
        }
    }
}
