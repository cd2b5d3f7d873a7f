//! Crashes over time, as bars.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::{Offset, TimeZone};
use lastgasp_report::text::counted;
use lastgasp_store::Filter;
use maud::{Markup, html};
use std::collections::BTreeMap;

pub const SPARKLINE_DAYS: usize = 30;
const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
/// The seconds that a bar may stand for.
const STEPS: [(i64, &str); 5] =
    [(HOUR, "hour"), (6 * HOUR, "6 hours"), (DAY, "day"), (7 * DAY, "week"), (30 * DAY, "30 days")];
const FEWEST_BARS: i64 = 24;
const MOST_BARS: i64 = 120;

/// Reports with these times, from the first until now, or over the dates that were asked for.
pub fn timeline(seconds: &[i64], filter: &Filter) -> Markup {
    let time = |second: &i64| Timestamp::from_second(*second).ok();
    let end = filter.until.unwrap_or(seconds.iter().max().and_then(time).unwrap_or_default().max(Timestamp::now()));
    let span = end.duration_since(filter.since.or(seconds.iter().min().and_then(time)).unwrap_or(end)).as_secs();
    let (step, unit) = STEPS.into_iter().find(|(step, _)| span / step + 2 <= MOST_BARS).unwrap_or(STEPS[4]);
    let bars = (span / step + 2).clamp(FEWEST_BARS, MOST_BARS);
    // The bars end on the local hour or midnight.
    let (offset, grain) = (TimeZone::system().to_offset(end), step.min(DAY));
    let first =
        end.as_second() + grain - (end.as_second() + i64::from(offset.seconds())).rem_euclid(grain) - bars * step;

    let mut counts = vec![0; bars as usize];
    for second in seconds.iter().filter(|&second| (first..first + bars * step).contains(second)) {
        counts[((second - first) / step) as usize] += 1;
    }
    let format = if step < DAY { "%b %-d, %H:%M" } else { "%b %-d, %Y" };
    let label = |time| offset.to_datetime(time).strftime(format).to_string();
    let start_of = |bar: usize| time(&(first + bar as i64 * step)).map(label).unwrap_or_default();
    let total = counted(counts.iter().sum::<u64>() as usize, "stored report");
    let caption = format!("{total}, at most {} per {unit}", counts.iter().max().unwrap_or(&0));
    html! {
        figure.card.chart {
            (svg(&counts, &caption, start_of))
            figcaption { span { (start_of(0)) } span { (caption) } span { (label(end)) } }
        }
    }
}

/// One bug's last days.
pub fn sparkline(days: &BTreeMap<Date, u64>) -> Markup {
    let today = Offset::UTC.to_datetime(Timestamp::now()).date();
    let mut dates: Vec<_> =
        std::iter::successors(Some(today), |day| day.yesterday().ok()).take(SPARKLINE_DAYS).collect();
    dates.reverse();
    let counts: Vec<_> = dates.iter().map(|date| days.get(date).copied().unwrap_or(0)).collect();
    svg(&counts, "Crashes per day", |bar| format!("{} UTC", dates[bar]))
}

fn svg(counts: &[u64], title: &str, label: impl Fn(usize) -> String) -> Markup {
    let peak = counts.iter().copied().max().unwrap_or(0);
    html! {
        svg viewBox={ "0 0 " (10 * counts.len()) " 100" } preserveAspectRatio="none" role="img" aria-label=(title) {
            @for (bar, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
                // A single crash stays visible beside a storm.
                @let height = 4 + (96.0 * count as f64 / peak as f64) as u64;
                rect x=(10 * bar + 1) y=(100 - height) width="8" height=(height) { title { (label(bar)) ": " (count) } }
            }
        }
    }
}
