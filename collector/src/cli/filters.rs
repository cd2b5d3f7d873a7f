//! The options by which `list` and `groups` choose reports.

use jiff::civil::{DateTime, Time};
use jiff::{Span, Timestamp, ZonedDateTime};
use lastgasp_store::Filter;

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// A pid if it is a number, an executable's path if it has a `/`, else a program's name
    #[arg(value_name = "MATCH")]
    process: Option<String>,
    /// From this time on: `2026-03-01`, `2026-03-01 09:14`, `09:14`, `yesterday`, `2h`, `3 days ago`
    #[arg(short = 'S', long, value_name = "TIME", value_parser = time, allow_hyphen_values = true)]
    since: Option<Timestamp>,
    /// Up to this time
    #[arg(short = 'U', long, value_name = "TIME", value_parser = time, allow_hyphen_values = true)]
    until: Option<Timestamp>,
    /// Of this bug, as `lastgasp groups` names it; the start of the name will do
    #[arg(long)]
    group: Option<String>,
    /// On this host
    #[arg(long)]
    host: Option<String>,
    /// Of this user, by name or id
    #[arg(long)]
    user: Option<String>,
    /// In this batch job
    #[arg(long)]
    job: Option<String>,
    /// Of this rank in an MPI or distributed job
    #[arg(long)]
    rank: Option<u32>,
    /// Blamed on this package
    #[arg(long)]
    package: Option<String>,
    /// With this cause, such as `null-pointer`
    #[arg(long, value_name = "KIND")]
    cause: Option<String>,
    /// With all these words in the program, package, cause or function
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
}

impl From<Filters> for Filter {
    fn from(filters: Filters) -> Self {
        let Filters { process, since, until, group, host, user, job, rank, package, cause, search } = filters;
        let mut filter =
            Self { since, until, group, host, user, job, rank, package, cause, text: search, ..Self::default() };
        let Some(process) = process else { return filter };
        if let Ok(pid) = process.parse() {
            filter.pid = Some(pid);
        } else if process.contains('/') {
            // A report holds the path that the kernel knows, with no links in it.
            let path = std::fs::canonicalize(&process).or_else(|_| std::path::absolute(&process));
            filter.executable = Some(path.map_or(process, |path| path.to_string_lossy().into_owned()));
        } else {
            filter.program = Some(process);
        }
        filter
    }
}

fn time(text: &str) -> Result<Timestamp, &'static str> {
    time_from(text, &ZonedDateTime::now()).map_err(|_| "write a time such as `2026-03-01 09:14`, `yesterday` or `2h`")
}

fn time_from(text: &str, now: &ZonedDateTime) -> anyhow::Result<Timestamp> {
    let time = match text {
        "now" => now.clone(),
        "today" => now.start_of_day()?,
        "yesterday" => now.yesterday()?.start_of_day()?,
        "tomorrow" => now.tomorrow()?.start_of_day()?,
        _ if let Some(seconds) = text.strip_prefix('@') => return Ok(Timestamp::from_second(seconds.parse()?)?),
        _ if let Ok(timestamp) = text.parse() => return Ok(timestamp),
        _ if let Ok(local) = text.parse::<DateTime>() => local.to_zoned_datetime(now.time_zone().clone())?,
        _ if text.contains(':') && !text.starts_with(['-', '+']) => now.with().time(text.parse::<Time>()?).build()?,
        _ if text.starts_with('+') => now.checked_add(text.parse::<Span>()?)?,
        _ => now.checked_sub(text.parse::<Span>()?.abs())?,
    };
    Ok(time.timestamp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_read_as_people_type_them() {
        let now = "2026-03-10T12:30:00+02:00[+02:00]".parse().unwrap();
        for (text, expected) in [
            ("now", "2026-03-10T10:30:00Z"),
            ("today", "2026-03-09T22:00:00Z"),
            ("yesterday", "2026-03-08T22:00:00Z"),
            ("2026-03-01", "2026-02-28T22:00:00Z"),
            ("2026-03-01 09:14", "2026-03-01T07:14:00Z"),
            ("2026-03-01T09:14:00Z", "2026-03-01T09:14:00Z"),
            ("09:14", "2026-03-10T07:14:00Z"),
            ("2h", "2026-03-10T08:30:00Z"),
            ("-90min", "2026-03-10T09:00:00Z"),
            ("+1h", "2026-03-10T11:30:00Z"),
            ("3 days ago", "2026-03-07T10:30:00Z"),
            ("@86400", "1970-01-02T00:00:00Z"),
        ] {
            assert_eq!(time_from(text, &now).unwrap().to_string(), expected, "{text}");
        }
        for text in ["", "soon", "2026-13-01", "25:00", "12", "99999999 years"] {
            assert!(time_from(text, &now).is_err(), "{text}");
        }
    }
}
