//! The pages, by their path.

use super::search::{PAGE_LENGTH, Search};
use super::{chart, lists};
use anyhow::Result;
use lastgasp_report::render::html::{self, Escaped, prose};
use lastgasp_report::render::words;
use lastgasp_report::text::counted;
use lastgasp_store::{Error, Filter, Group, Stores};
use maud::{Markup, html};
use std::collections::BTreeSet;

pub const BUGS: &str = "/";
pub const REPORTS: &str = "/reports";
pub const REPORT: &str = "/report/";
const MOST_SUGGESTIONS: usize = 200;

pub struct Reply {
    pub status: u16,
    title: String,
    navigation: Markup,
    content: Markup,
}

impl Reply {
    fn new(title: impl Into<String>, content: Markup) -> Self {
        Self { status: 200, title: title.into(), navigation: Markup::default(), content }
    }

    pub fn refusal(status: u16, reason: &str) -> Self {
        Self { status, ..Self::new(format!("Error {status}"), html! { p.card.empty { (prose(reason)) } }) }
    }

    pub fn document(&self, nonce: &str) -> String {
        html::document(&self.title, nonce, html! { (self.navigation) main { (self.content) } })
    }
}

pub fn page(path: &str, search: &Search) -> Reply {
    let reply = match (search.filter(), path.strip_prefix(REPORT)) {
        (Err(error), _) => Ok(Reply::refusal(400, &error.to_string())),
        (_, Some(id)) => report(id, search),
        (Ok(filter), _) if path == BUGS => bugs(&filter, search),
        (Ok(filter), _) if path == REPORTS => reports(&filter, search),
        _ => Ok(Reply::refusal(404, "There is no such page.")),
    };
    let reply = reply.unwrap_or_else(|error| {
        let is_unknown = matches!(error.downcast_ref(), Some(Error::UnknownId(_) | Error::AmbiguousId { .. }));
        Reply::refusal(if is_unknown { 404 } else { 500 }, &format!("{error:#}"))
    });
    let navigation = html! {
        nav {
            strong { "lastgasp" }
            @for (label, target) in [("Bugs", BUGS), ("Reports", REPORTS)] {
                a href=(search.cleared().link(target)) aria-current=[(path == target).then_some("page")] { (label) }
            }
            (reply.navigation)
        }
    };
    Reply { navigation, ..reply }
}

fn bugs(filter: &Filter, search: &Search) -> Result<Reply> {
    let stores = Stores::readable()?;
    let (mut groups, chart) = with_chart(&stores, filter, || stores.groups(filter))?;
    if search.get("order") == "count" {
        groups.sort_by_key(|group| std::cmp::Reverse(group.seen.count));
    }
    let crashes: u64 = groups.iter().map(|group| group.seen.count).sum();
    let title = format!("{}, seen {}", counted(groups.len(), "bug"), counted(crashes as usize, "time"));
    let rest = groups.get(search.page().offset..).unwrap_or_default();
    let shown = &rest[..rest.len().min(PAGE_LENGTH)];
    let table = (!shown.is_empty()).then(|| lists::bugs(&stores, shown, search));
    let body = results(filter, &groups, chart, table);
    let links = search.page_links(BUGS, rest.len() > PAGE_LENGTH);
    Ok(Reply::new("Bugs", html! { h1 { (title) } (search.form(BUGS)) (body) (links) }))
}

fn reports(filter: &Filter, search: &Search) -> Result<Reply> {
    let stores = Stores::readable()?;
    let groups = stores.groups(&Filter { group: filter.group.clone(), ..Filter::default() })?;
    let (summaries, chart) = with_chart(&stores, filter, || stores.list(filter, search.page()))?;
    let shown = &summaries[..summaries.len().min(PAGE_LENGTH)];
    let heading = match &groups[..] {
        [bug] if filter.group.is_some() => html! {
            h1 { (lists::cause(&bug.latest)) }
            p.faint {
                (lists::whereabouts(&bug.latest)) " · seen " (counted(bug.seen.count as usize, "time"))
                " since " (words::local_time(bug.seen.first))
                @if bug.stored < bug.seen.count { " · retention has kept " (bug.stored) }
            }
        },
        _ => html! { h1 { "Reports" } },
    };
    let body = results(filter, &groups, chart, (!shown.is_empty()).then(|| lists::reports(shown, search)));
    let links = search.page_links(REPORTS, summaries.len() > PAGE_LENGTH);
    Ok(Reply::new("Reports", html! { (heading) (search.form(REPORTS)) (body) (links) }))
}

/// A table and its chart may each read the whole index, so their queries run at the same time.
fn with_chart<T>(stores: &Stores, filter: &Filter, question: impl FnOnce() -> Result<T, Error>) -> Result<(T, Markup)> {
    let chart = || stores.seconds(filter).map(|seconds| chart::timeline(&seconds, filter));
    let (chart, answer) = crate::parallel::join(chart, question);
    Ok((answer?, chart?))
}

/// The chart above a table, or why there is nothing to show.
fn results(filter: &Filter, groups: &[Group], chart: Markup, table: Option<Markup>) -> Markup {
    let Some(table) = table else {
        let is_empty = groups.is_empty() && *filter == Filter::default();
        let reason = if is_empty { Error::Empty.to_string() } else { "Nothing matches this search.".to_owned() };
        return html! { p.card.empty { (prose(&reason)) } };
    };
    let suggestions = |id: &str, field: fn(&Group) -> Option<&String>| {
        let values: BTreeSet<_> = groups.iter().take(MOST_SUGGESTIONS).filter_map(field).collect();
        html! { datalist id=(id) { @for value in values { option value=(Escaped(value)) {} } } }
    };
    html! {
        (chart)
        div.card.scroll { (table) }
        (suggestions("programs", |group| Some(&group.latest.program)))
        (suggestions("packages", |group| group.latest.package.as_ref()))
        (suggestions("causes", |group| group.latest.cause.as_ref()))
    }
}

fn report(id: &str, search: &Search) -> Result<Reply> {
    let report = Stores::readable()?.report(Some(id))?;
    let others = search.cleared().with("group", &report.group).link(REPORTS);
    let navigation = html! { a href=(others) { "All reports of this bug" } };
    Ok(Reply { navigation, ..Reply::new(words::title(&report), html::article(&report)) })
}
