//! The engine's client as a child process, which gets one statement at a time at its prompt.
//!
//! A client tells of success only in its log, which may be switched off. But it gives up a line at the first statement that
//! fails. So each statement is followed on its line by one that prints a mark, and on the next line by another.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use regex_lite::Regex;

use crate::model::{Dialect, Error, Period, Result, Variables};
use crate::sandbox::Reply;
use crate::secret::masked_command;
use crate::settings::{Project, TaskSettings};

/// A query of a task's may print any number of rows, which nobody reads.
const MAX_LINES: usize = 200_000;
const LAST_LINES: usize = 6;

static MARK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"sqldag\.(done|end)(?:[\s|]+<undefined>| is undefined)").expect("it is constant"));
static SCRIPT_OPTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\s-f\s+["']?\{script\}["']?"#).expect("it is constant"));
static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub struct Client {
    child: Child,
    input: Option<ChildStdin>,
    output: Receiver<String>,
}

/// From now on, Ctrl-C and similar signals end the statement that is running, and leave time to clean up.
pub fn catch_interruptions() -> Result<()> {
    ctrlc::set_handler(|| IS_INTERRUPTED.store(true, Ordering::Relaxed))
        .map_err(|error| Error::cannot("catch signals", error))
}

/// A Spark that knows nothing of the cluster, whatever this machine is set up for. All its files are in `folder`.
pub fn local_spark(folder: &Path, project: &Project) -> Command {
    let settings = [
        format!("spark.sql.warehouse.dir=file:{}/warehouse", folder.display()),
        format!("spark.local.dir={}", folder.display()),
        format!("spark.hadoop.hive.exec.scratchdir={}/hive", folder.display()),
        format!("spark.sql.session.timeZone={}", project.calendar.zone_name()),
        "spark.hadoop.javax.jdo.option.ConnectionURL=jdbc:derby:memory:sqldag;create=true".to_owned(),
        "spark.hadoop.javax.jdo.option.ConnectionDriverName=org.apache.derby.jdbc.EmbeddedDriver".to_owned(),
        "spark.hadoop.hive.metastore.uris=".to_owned(),
        "spark.hadoop.fs.defaultFS=file:///".to_owned(),
        "spark.ui.enabled=false".to_owned(),
        // Fixtures are small, so planning and compiling would cost more than they save.
        "spark.sql.shuffle.partitions=1".to_owned(),
        "spark.sql.adaptive.enabled=false".to_owned(),
        "spark.sql.codegen.wholeStage=false".to_owned(),
        "spark.sql.leafNodeDefaultParallelism=1".to_owned(),
    ];
    let mut command = Command::new("spark-sql");
    command.args(["--master", "local[2]", "--driver-java-options", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"]);
    for setting in &settings {
        command.args(["--conf", setting]);
    }
    if project.settings.dialect == Dialect::Hive {
        // Hive converts whatever is inserted, and `check` has already warned of partitions that strict mode refuses.
        command.args(["--conf", "spark.sql.storeAssignmentPolicy=LEGACY", "--conf", "spark.sql.ansi.enabled=false"]);
        command.args(["--conf", "spark.hadoop.hive.exec.dynamic.partition.mode=nonstrict"]);
    }
    for name in ["HADOOP_CONF_DIR", "YARN_CONF_DIR", "HIVE_CONF_DIR", "HIVE_HOME", "SPARK_REMOTE"] {
        command.env_remove(name);
    }
    command.current_dir(folder).env("SPARK_CONF_DIR", folder).env("SPARK_LOCAL_IP", "127.0.0.1");
    command
}

/// The command that the project's tasks are run with, less the files that it would run unchecked.
pub fn teams_engine(project: &Project, period: Period) -> Result<Command> {
    let settings = TaskSettings::default();
    let mut launch = project.launch(&settings);
    launch.command = SCRIPT_OPTION.replace(&launch.command, "").into_owned();
    while let Some(at) = launch.options.iter().position(|option| option == "-i") {
        launch.options.drain(at..launch.options.len().min(at + 2));
    }
    if launch.command.contains("{script}") || launch.command.split_whitespace().any(|word| word == "-i") {
        let help = "let it pass the script as `-f {script}`, and name files for `-i` under `engine.init`";
        return Err(Error::new("`engine.command` cannot be given statements one at a time").help(help));
    }
    let values: Variables =
        project.variables.iter().map(|(name, value)| (*name, value.on(period, &project.calendar))).collect();
    let mut command = Command::new("bash");
    command.args(["-c", &launch.command_line(&settings, "", &values)]).current_dir(&project.snapshot.root);
    Ok(command)
}

impl Client {
    pub fn start(mut command: Command) -> Result<Self> {
        let program = command.get_program().display().to_string();
        let cannot_start = |error: std::io::Error| match error.kind() {
            std::io::ErrorKind::NotFound if program == "spark-sql" => Error::new("there is no spark-sql on the PATH")
                .help("install Spark with `pip install pyspark`; it needs Java 17"),
            _ => Error::cannot(format!("start {program}"), error),
        };
        let (reader, writer) = std::io::pipe().map_err(cannot_start)?;
        command.stdin(Stdio::piped()).stdout(writer.try_clone().map_err(cannot_start)?).stderr(writer);
        // Java reads its input in the encoding of the locale.
        command.env("LC_ALL", "C.UTF-8");
        // In a process group of its own, the client does not get Ctrl-C, and all that it has started can be stopped
        // together.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.spawn().map_err(cannot_start)?;
        drop(command);
        let (sender, output) = channel();
        std::thread::spawn(move || {
            let mut lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });
        let mut client = Self { input: child.stdin.take(), child, output };
        client.execute("SET hive.cli.errors.ignore=false")?;
        // DESCRIBE would cut a long type short.
        client.execute("SET spark.sql.debug.maxToStringFields=100000")?;
        if client.execute("SELECT sqldag_must_fail")?.has_succeeded {
            let help = "take `--force` and `hive.cli.errors.ignore` out of its options";
            return Err(
                Error::new("the engine's client goes on after an error, so no failure would be seen").help(help)
            );
        }
        Ok(client)
    }

    pub fn execute(&mut self, statement: &str) -> Result<Reply> {
        if let Some(input) = &mut self.input {
            // An engine that has gone has most likely said why, which is read below.
            _ = writeln!(input, "{statement}; SET sqldag.done;\nSET sqldag.end;");
        }
        let mut reply = Reply { has_succeeded: false, lines: Vec::new() };
        loop {
            if IS_INTERRUPTED.swap(false, Ordering::Relaxed) {
                self.kill();
                return Err(Error::new("the run was interrupted"));
            }
            let line = match self.output.recv_timeout(Duration::from_millis(100)) {
                Ok(line) => line,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => {
                    self.kill();
                    return Err(has_gone(&reply.lines));
                }
            };
            match MARK.captures(&line) {
                Some(mark) if &mark[1] == "done" => reply.has_succeeded = true,
                Some(_) => return Ok(reply),
                None if reply.lines.len() < MAX_LINES => reply.lines.push(line),
                None => {}
            }
        }
    }

    pub fn is_running(&self) -> bool {
        self.input.is_some()
    }

    /// Kills the client, and waits until it has ended, so that it creates nothing after the clean-up.
    fn kill(&mut self) {
        self.input = None;
        for signal in ["TERM", "KILL"] {
            _ = Command::new("bash")
                .args(["-c", &format!("kill -{signal} -- -{}", self.child.id())])
                .stderr(Stdio::null())
                .status();
            while self.output.recv_timeout(Duration::from_secs(15)).is_ok() {}
        }
        _ = self.child.wait();
    }
}

impl Drop for Client {
    /// A client ends by itself at the end of its input.
    fn drop(&mut self) {
        self.input = None;
        _ = self.child.wait();
    }
}

fn has_gone(lines: &[String]) -> Error {
    let said: Vec<&String> =
        lines.iter().filter(|line| !line.trim().is_empty() && !line.starts_with("\tat ")).collect();
    let last = said[said.len().saturating_sub(LAST_LINES)..].iter().map(|line| masked_command(line));
    Error::new(format!("the engine has ended. Its last lines were:\n{}", crate::model::join(last, "\n")))
        .help("see that its command runs by itself; a local Spark needs Java 17")
}
