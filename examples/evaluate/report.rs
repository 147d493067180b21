//! Markdown tables, computed from the records alone.

use std::collections::{BTreeMap, BTreeSet};

use ptc_host::provider::Usage;

use crate::{common::agent::usage, records::Record, schedule::Arm};

/// Prices for a million tokens, in any currency. Without them no cost is shown.
#[derive(clap::Args)]
pub(crate) struct Rates {
    /// The price of a million uncached input tokens
    #[arg(long, value_name = "PRICE", requires = "output")]
    uncached: Option<f64>,
    /// The price of a million cached input tokens [default: as uncached]
    #[arg(long, value_name = "PRICE", requires = "uncached")]
    cached: Option<f64>,
    /// The price of a million tokens written to the cache [default: as uncached]
    #[arg(long, value_name = "PRICE", requires = "uncached")]
    cache_written: Option<f64>,
    /// The price of a million output tokens
    #[arg(long, value_name = "PRICE", requires = "uncached")]
    output: Option<f64>,
}

impl Rates {
    fn cost(&self, tokens: Usage) -> Option<f64> {
        let uncached = self.uncached?;
        let priced = [
            (tokens.uncached, uncached),
            (tokens.cached, self.cached.unwrap_or(uncached)),
            (tokens.cache_written, self.cache_written.unwrap_or(uncached)),
            (tokens.output, self.output?),
        ];
        Some(priced.into_iter().map(|(count, price)| count as f64 * price / 1e6).sum())
    }
}

pub(crate) fn report(records: &[Record], rates: &Rates) -> String {
    let Some(first) = records.first() else { return "There are no attempts yet.\n".into() };
    let (graded, ungraded): (Vec<_>, Vec<_>) = records.iter().partition(|record| record.passed.is_some());
    let mut text = format!("Settings: `{}`\n\n## All attempts\n\n{}", first.settings, table(&graded, rates));

    let mut slots = BTreeMap::<Arm, BTreeSet<_>>::new();
    for Record { slot, .. } in &graded {
        slots.entry(slot.arm).or_default().insert((&slot.task, slot.repeat));
    }
    if slots.values().collect::<BTreeSet<_>>().len() > 1 {
        text += "\nThe arms have not made the same attempts, so their totals do not compare.\n";
    }

    // Count only the tasks that every arm solved. Otherwise an arm that failed the hard ones would look cheap.
    let success =
        |task, arm| graded.iter().find(|it| it.slot.task == task && it.slot.arm == arm && it.passed == Some(true));
    let tasks: BTreeSet<&str> = graded.iter().map(|record| &*record.slot.task).collect();
    let solved: Vec<Vec<&Record>> =
        tasks.iter().filter_map(|&task| slots.keys().map(|&arm| success(task, arm).copied()).collect()).collect();
    text += &format!("\n## First successes\n\nTasks that every arm solved: {} of {}.\n\n", solved.len(), tasks.len());
    text += &table(&solved.concat(), rates);

    if !ungraded.is_empty() {
        text += &format!("\n## Not graded, and not counted above\n\n{}", table(&ungraded, rates));
    }
    text
}

/// The totals of each arm.
fn table(records: &[&Record], rates: &Rates) -> String {
    let mut text = String::from(concat!(
        "| arm | attempts | passed | requests | cached | uncached | output | seconds | cost | cost a pass |\n",
        "|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n",
    ));
    for arm in records.iter().map(|record| record.slot.arm).collect::<BTreeSet<_>>() {
        let attempts: Vec<_> = records.iter().filter(|record| record.slot.arm == arm).collect();
        let requests = || attempts.iter().flat_map(|record| &record.requests);
        let passed = attempts.iter().filter(|record| record.passed == Some(true)).count();
        // A request without counts makes the total unknown, not smaller.
        let is_counted = requests().all(|request| request.tokens.is_some());
        let tokens = is_counted.then(|| attempts.iter().map(|record| usage(&record.requests)).sum::<Usage>());
        let count = |part: fn(Usage) -> u64| tokens.map_or("?".into(), |tokens| part(tokens).to_string());
        let cost = tokens.and_then(|tokens| rates.cost(tokens));
        let money = |amount: Option<f64>| amount.map_or("-".into(), |amount| format!("{amount:.4}"));
        let cells = [
            arm.to_string(),
            attempts.len().to_string(),
            format!("{passed} ({:.0}%)", 100.0 * passed as f64 / attempts.len() as f64),
            requests().count().to_string(),
            count(|tokens| tokens.cached),
            count(|tokens| tokens.uncached + tokens.cache_written),
            count(|tokens| tokens.output),
            format!("{:.1}", attempts.iter().map(|record| record.seconds).sum::<f64>()),
            money(cost),
            money(cost.filter(|_| passed > 0).map(|cost| cost / passed as f64)),
        ];
        text += &format!("| {} |\n", cells.join(" | "));
    }
    text
}
