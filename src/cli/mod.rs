//! The command line, with one file for each command.
//!
//! A command parses its flags, wires the stages together, and prints the result. Only this module sees the environment
//! and the clock, and hands them to the others as values.

mod backtest;
mod bottlenecks;
mod check;
mod compare;
mod deadlines;
mod diff;
mod engine;
mod explain;
mod forecast;
mod generate;
mod graph;
mod history;
mod host;
mod impact;
mod init;
mod lineage;
mod lsp;
mod migrate;
mod mute;
mod release;
mod render;
mod report;
mod rerun;
mod sandbox;
mod session;
mod test;
mod trial;
mod verify;
mod watch;
mod why;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand, ValueEnum};

use crate::model::{Error, Result};
use crate::sql::STACK_BYTES;
use session::Session;

#[derive(Parser)]
#[command(
    name = "sqldag",
    version,
    about,
    max_term_width = 110,
    after_help = "\
Examples:
  sqldag init                  write settings that fit this repository
  sqldag check                 lint the scripts and their graph
  sqldag compare daily.flow    compare an existing schedule with its SQL
  sqldag generate              check, then write the Airflow DAGs
  sqldag diff --base main      what this branch does to the night

Exit codes: 0 fine; 1 an error finding or a failed check; 2 the job could not be done."
)]
struct Cli {
    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR")]
    directory: Option<PathBuf>,
    /// Neither read nor write the cache
    #[arg(long, global = true)]
    no_cache: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Init),
    Check(check::Check),
    Explain(explain::Explain),
    Lineage(lineage::Lineage),
    Compare(compare::Compare),
    Graph(graph::Graph),
    Render(render::Render),
    Generate(generate::Generate),
    Diff(diff::Diff),
    Try(trial::Try),
    Test(test::Test),
    Migrate(migrate::Migrate),
    Release(release::Release),
    Impact(impact::Impact),
    Why(why::Why),
    Rerun(rerun::Rerun),
    #[command(subcommand)]
    History(history::History),
    Deadlines(deadlines::Deadlines),
    Bottlenecks(bottlenecks::Bottlenecks),
    Forecast(forecast::Forecast),
    Backtest(backtest::Backtest),
    Watch(watch::Watch),
    Mute(mute::Mute),
    Report(report::Report),
    Lsp(lsp::Lsp),
    /// Print the JSON Schema of sqldag.yml, for editors
    #[command(after_help = "Examples:\n  sqldag schema > sqldag.schema.json\n  sqldag schema --outputs")]
    Schema {
        /// Describe what each command prints with `--format json`, in place of the settings
        #[arg(long)]
        outputs: bool,
        /// Write that description as a page to read
        #[arg(long, requires = "outputs")]
        markdown: bool,
    },
    /// Print a script that completes sqldag's commands in a shell
    #[command(after_help = "Example:\n  source <(sqldag completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Human,
    Json,
}

/// Whether a command that did its job found all well.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Fine,
    Failed,
}

impl Outcome {
    fn failed_if(failed: bool) -> Self {
        if failed { Self::Failed } else { Self::Fine }
    }
}

/// Runs the command that the process's arguments name, and gives its exit code.
pub fn run() -> ExitCode {
    let cli = Cli::parse();
    let pool = rayon::ThreadPoolBuilder::new()
        .stack_size(STACK_BYTES)
        .build()
        .map_err(|error| Error::cannot("start threads", error));
    let run = || {
        let session = Session::start(cli.directory, !cli.no_cache)?;
        // The language server opens the cache of each project that it meets.
        let opens_cache = !matches!(cli.command, Command::Lsp(_));
        let (outcome, _) = rayon::join(|| cli.command.run(&session), || opens_cache.then(|| session.cache.open()));
        session.cache.save();
        // The process ends now, and freeing a large analysis piece by piece takes as long as a stage.
        std::mem::forget(session);
        outcome
    };
    match pool.and_then(|pool| pool.install(run)) {
        Ok(outcome) => ExitCode::from(u8::from(outcome == Outcome::Failed)),
        Err(error) => {
            session::note(session::terminal(&std::io::stderr()).error(&error).trim_end());
            ExitCode::from(2)
        }
    }
}

impl Command {
    fn run(self, session: &Session) -> Result<Outcome> {
        match self {
            Self::Check(command) => command.run(session),
            Self::Explain(command) => command.run(),
            Self::Lineage(command) => command.run(session),
            Self::Compare(command) => command.run(session),
            Self::Graph(command) => command.run(session),
            Self::Generate(command) => command.run(session),
            Self::Render(command) => command.run(session),
            Self::Diff(command) => command.run(session),
            Self::Try(command) => command.run(session),
            Self::Test(command) => command.run(session),
            Self::Migrate(command) => command.run(session),
            Self::Release(command) => command.run(session),
            Self::Impact(command) => command.run(session),
            Self::Why(command) => command.run(session),
            Self::Rerun(command) => command.run(session),
            Self::History(command) => command.run(session),
            Self::Deadlines(command) => command.run(session),
            Self::Bottlenecks(command) => command.run(session),
            Self::Report(command) => command.run(session),
            Self::Init(command) => command.run(session),
            Self::Forecast(command) => command.run(session),
            Self::Backtest(command) => command.run(session),
            Self::Watch(command) => command.run(session),
            Self::Lsp(command) => command.run(session),
            Self::Mute(command) => command.run(session),
            Self::Schema { markdown: true, .. } => {
                session::print(crate::report::schema::markdown()).map(|()| Outcome::Fine)
            }
            Self::Schema { outputs, .. } => {
                let schema = if outputs { crate::report::schema::of_outputs() } else { crate::settings::json_schema() };
                session::print(crate::report::json(&schema)).map(|()| Outcome::Fine)
            }
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "sqldag", &mut script);
                session::print(String::from_utf8_lossy(&script)).map(|()| Outcome::Fine)
            }
        }
    }
}
