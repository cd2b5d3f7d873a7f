//! `lastgasp web`

use crate::web::Server;
use lastgasp_store::Stores;
use std::io::Write;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lastgasp web
  lastgasp web --port 8750")]
pub struct Args {
    /// The port on 127.0.0.1; by default, any that is free
    #[arg(long, env = "LASTGASP_WEB_PORT", default_value_t = 0, hide_default_value = true)]
    port: u16,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    // A store that cannot be opened is better told here than on a page.
    Stores::readable()?;
    let server = Server::bind(args.port)?;
    writeln!(std::io::stdout(), "{}", server.url())?;
    let port = server.port();
    crate::log::say(format_args!(
        "open that address; from another machine, run `ssh -L {port}:127.0.0.1:{port} HOST` first"
    ));
    server.serve(|| drop(super::stored::finished_stores()))
}
