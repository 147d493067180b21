use ptc_host::ErrorKind;

use super::assert_fixtures_print_as_expected;
use crate::support::{World, assert_fails, output};

#[tokio::test]
async fn locale_methods_behave_as_in_node() {
    assert_fixtures_print_as_expected("globals/intl").await;
}

#[tokio::test]
async fn an_unsupported_option_names_itself() {
    let session = World::new().session();
    for (code, name) in [
        ("(1).toLocaleString('en', { style: 'unit', unit: 'byte' })", "style: \"unit\""),
        (
            "(1).toLocaleString('en', { style: 'currency', currency: 'USD', currencyDisplay: 'name' })",
            "currencyDisplay",
        ),
        ("(1).toLocaleString('en-u-nu-thai')", "numberingSystem \"thai\""),
        ("(1).toLocaleString('yo-NG')", "locale \"yo-NG\""),
        ("new Date().toLocaleString('th')", "calendar \"buddhist\""),
        ("new Date().toLocaleString('en', { dayPeriod: 'long' })", "dayPeriod"),
        ("new Date().toLocaleString('en', { timeZoneName: 'longGeneric' })", "timeZoneName: \"longGeneric\""),
        ("new Date().toLocaleString('en', { year: 'numeric', day: 'numeric' })", "year, day"),
        ("new Intl.DateTimeFormat().formatRange(0, 1)", "formatRange"),
        ("new Intl.Collator('en', { usage: 'search' })", "usage: \"search\""),
        ("new Intl.Segmenter('en', { granularity: 'word' })", "granularity: \"word\""),
        ("new Intl.DisplayNames('en', { type: 'region' })", "Intl.DisplayNames"),
    ] {
        assert_fails(&session.run(code).await, ErrorKind::Exception, &[name, "is not supported here; use"]);
    }
}

#[tokio::test]
async fn formatters_stay_right_when_there_are_more_than_are_cached() {
    let code = "const lengths = () => Array.from({ length: 300 }, (_, i) =>
            (0).toLocaleString('en', { minimumFractionDigits: 1 + i % 100, minimumIntegerDigits: 1 + i % 3 }).length)
        return [lengths(), lengths()].every((all) => all.every((length, i) => length === 3 + i % 100 + i % 3))";
    assert_eq!(output(&World::new().session().run(code).await), "true");
}

#[tokio::test]
async fn a_number_with_too_many_digits_is_refused() {
    let step = World::new().session().run("new Intl.NumberFormat().format('9'.repeat(40_000))").await;
    assert_fails(&step, ErrorKind::Exception, &["more than 10000 digits"]);
}
