//! What one of DolphinScheduler's tasks does.

use serde_json::{Value, json};

use super::export::{Task, get, list, text};
use super::parameters::Parameters;
use crate::compare::command::{Site, embedded_sql};
use crate::compare::fields::Fields;
use crate::compare::{Action, Work, placeholder, properties};
use crate::model::{Client, Length, join};
use crate::script::Form;

/// These fields name the task, say how the form shows it or its result, or only decide which task gets a free worker
/// first.
const HARMLESS: &str = "code id name version description desc projectCode projectName userId userName createTime \
    updateTime modifyBy operator operateTime taskPriority taskInstancePriority taskGroupPriority taskParamList taskParamMap \
    taskExecuteType taskType type taskParams params flag runFlag preTasks depList extras loc dependence conditionResult \
    switchResult waitStartTimeout cpuQuota memoryMax localParams resourceList varPool sqlType displayRows limit \
    segmentSeparator showType title receivers receiversCc groupId taskTimeoutParameter sparkVersion datasourceName";
/// What the form leaves in a field that nobody has set.
pub(super) const UNSET: [&str; 9] = ["", "null", "[]", "{}", "0", "-1", "false", "default", "NO"];
const SPARK_OPTIONS: [(&str, &str); 7] = [
    ("driverCores", "--driver-cores"),
    ("driverMemory", "--driver-memory"),
    ("numExecutors", "--num-executors"),
    ("executorCores", "--executor-cores"),
    ("executorMemory", "--executor-memory"),
    ("appName", "--name"),
    ("yarnQueue queue", "--queue"),
];

struct Reading<'a> {
    /// The task's own fields and those of its type, which share no name that matters.
    fields: Fields,
    raw: Value,
    parameters: &'a Parameters<'a>,
    site: Site<'a>,
}

pub fn read(task: &Task, parameters: &Parameters<'_>, site: Site<'_>) -> Action {
    let raw = task.parameters();
    let entries = [&task.fields, &raw].into_iter().flat_map(|object| object.as_object()).flatten();
    let texts = entries.map(|(key, value)| (key.clone(), value.as_str().map_or(value.to_string(), str::to_owned)));
    let fields = Fields::new(Default::default(), texts.filter(|(_, value)| !UNSET.contains(&value.trim())).collect());
    let reading = Reading { fields, raw, parameters, site };
    let mut action = match task.kind().as_str() {
        "SHELL" => reading.shell("rawScript"),
        "PYTHON" => Action {
            program: Some("python".into()),
            ..Work::Embedded(Form::Python, reading.filled("rawScript")).into()
        },
        "SQL" => reading.sql(),
        "HIVECLI" => {
            reading.client(Client::Hive, reading.words("hiveCliOptions"), "hiveCliTaskExecutionType", "hiveSqlScript")
        }
        "SPARK" => reading.spark(),
        "DATAX" => reading.datax(),
        "SQOOP" if reading.fields.get("jobType") != Some("TEMPLATE") && reading.fields.get("customShell").is_some() => {
            reading.shell("customShell")
        }
        kind => Work::Unknown(format!("a task of the type {kind} holds no SQL of the warehouse")).into(),
    };
    let fields = &reading.fields;
    let minutes =
        |raw: Option<&str>| Some(Length(raw?.parse::<i64>().ok().filter(|minutes| *minutes > 0)?.checked_mul(60)?));
    action.retries = fields.first("failRetryTimes maxRetryTimes").and_then(|count| count.parse().ok());
    action.retry_delay = minutes(fields.first("failRetryInterval retryInterval")).filter(|_| action.retries.is_some());
    action.delay = minutes(fields.get("delayTime"));
    let old = get(&task.fields, &["timeout"]);
    let is_on = fields.get("timeoutFlag") == Some("OPEN");
    let length = fields.get("timeout");
    let strategy = fields.get("timeoutNotifyStrategy");
    // A timeout that only warns stops nothing.
    action.timeout = if old["enable"] == true {
        minutes(Some(&text(&old, &["interval"]))).filter(|_| old["strategy"] != "WARN")
    } else {
        minutes(length).filter(|_| is_on && strategy != Some("WARN"))
    };
    if list(&reading.raw, &["localParams"]).iter().any(|parameter| parameter["direct"] == "OUT") {
        action.undecided.push("it hands a value to the tasks after it, which no task of ours can".into());
    }
    if !matches!(action.work, Work::Unknown(_) | Work::Sketch(..)) {
        action.undecided.extend(fields.undecided(HARMLESS));
    }
    action
}

impl Reading<'_> {
    fn filled(&self, key: &str) -> String {
        self.parameters.filled(&self.fields.get(key).unwrap_or_default().replace("\r\n", "\n"))
    }

    fn words(&self, key: &str) -> Vec<String> {
        let line = self.filled(key);
        shlex::split(&line).unwrap_or(vec![line])
    }

    /// `${setValue(…)}` is a line of output for DolphinScheduler, and no shell could expand it.
    fn shell(&self, key: &str) -> Action {
        let text = self.filled(key).replace("\\${setValue(", "${setValue(").replace("${setValue(", "#{setValue(");
        self.site.shell(&text)
    }

    fn sql(&self) -> Action {
        let statements = |key: &str| {
            self.fields.get(key);
            list(&self.raw, &[key]).iter().filter_map(Value::as_str).map(str::to_owned).collect::<Vec<_>>()
        };
        let main = self.fields.get("sql").unwrap_or_default().to_owned();
        let all = [statements("preStatements"), vec![main], statements("postStatements")].concat();
        let mut undecided = Vec::new();
        // The last line of a statement may be a comment.
        let sql = self
            .parameters
            .bound_into(&join(all.iter().map(|it| it.trim_end().trim_end_matches(';')), "\n;\n"), &mut undecided)
            + "\n;";
        self.fields.get("datasource");
        let product = text(&self.raw, &["type"]);
        let action = match product.as_str() {
            "HIVE" | "SPARK" | "KYUUBI" | "" => {
                let client = if product == "HIVE" { Client::Hive } else { Client::SparkSql };
                let mut words = vec![client.as_str().to_owned()];
                for pair in self.filled("connParams").split(';').filter(|pair| !pair.trim().is_empty()) {
                    words.extend(["--hiveconf".into(), pair.trim().to_owned()]);
                }
                Action { hides_database: true, ..embedded_sql(client, &words, &sql) }
            }
            _ => {
                let client = match product.as_str() {
                    "MYSQL" | "DORIS" | "STARROCKS" | "OCEANBASE" => "mysql",
                    "POSTGRESQL" | "REDSHIFT" => "psql",
                    "CLICKHOUSE" => "clickhouse-client",
                    "PRESTO" | "TRINO" => "trino",
                    _ => return Work::Unknown(format!("its SQL runs on {product}")).into(),
                };
                undecided.push(format!(
                    "its SQL runs on a data source of the type {product}: give its script the connection"
                ));
                Work::Embedded(Form::Shell, format!("{client} <<'END_OF_SQL'\n{sql}\nEND_OF_SQL")).into()
            }
        };
        Action { undecided, ..action }
    }

    /// The project's file that a resource stands for. Version 3.1 exports only a number.
    fn resource(&self, resource: &Value) -> Result<String, String> {
        let name = text(resource, &["resourceName", "fullName", "res", "name"]);
        if name.is_empty() { Err("the export names its file only by a number".into()) } else { self.site.find(&name) }
    }

    /// The field `source` says whether its SQL is in a file, or in the field `script`. The other may hold leftovers.
    fn client(&self, client: Client, options: Vec<String>, source: &str, script: &str) -> Action {
        let words = [vec![client.as_str().to_owned()], options].concat();
        let sql = self.filled(script);
        if self.fields.get(source) != Some("FILE") {
            return embedded_sql(client, &words, &sql);
        }
        let path = match self.resource(list(&self.raw, &["resourceList"]).first().unwrap_or(&Value::Null)) {
            Ok(path) => path,
            Err(why) => return Work::Unknown(why).into(),
        };
        let file = properties::file(self.site.project, &path);
        let variables = file.map(|file| self.parameters.named_in(&file.text)).unwrap_or_default();
        let variables = variables.into_iter().flat_map(|(name, value)| ["--hivevar".into(), format!("{name}={value}")]);
        self.site
            .program(&words.into_iter().chain(variables).chain(["-f".into(), self.relative(&path)]).collect::<Vec<_>>())
    }

    /// A path of the project, as seen from the export's folder.
    fn relative(&self, path: &str) -> String {
        "../".repeat(self.site.folder.split_terminator('/').count()) + path
    }

    fn spark(&self) -> Action {
        let master = self.fields.get("master");
        let mode = self.fields.get("deployMode");
        let mut options: Vec<String> = match (master, mode) {
            (_, Some("local")) => vec!["--master".into(), "local".into()],
            (_, Some(mode)) => ["--master", master.unwrap_or("yarn"), "--deploy-mode", mode].map(str::to_owned).into(),
            (Some(master), None) => vec!["--master".into(), master.into()],
            (None, None) => Vec::new(),
        };
        for (keys, option) in SPARK_OPTIONS {
            let value = self.fields.first(keys).map(|value| placeholder::shown(&self.parameters.filled(value)));
            options.extend(value.into_iter().flat_map(|value| [option.to_owned(), value]));
        }
        options.extend(self.words("others"));
        let language = self.fields.get("programType");
        let class = self.fields.get("mainClass");
        let arguments = self.words("mainArgs");
        self.fields.first("mainJar rawScript sqlExecutionType");
        if language == Some("SQL") {
            return self.client(Client::SparkSql, options, "sqlExecutionType", "rawScript");
        }
        let main = get(&self.raw, &["mainJar"]);
        let application = match self.resource(&main) {
            Ok(path) => self.relative(&path),
            Err(why) => return Work::Unknown(why.replace("the script", "the program")).into(),
        };
        options.extend(
            class
                .filter(|_| language != Some("PYTHON"))
                .into_iter()
                .flat_map(|class| ["--class".to_owned(), class.to_owned()]),
        );
        self.site.program(&[vec!["spark-submit".into()], options, vec![application], arguments].concat())
    }

    /// `customConfig` says whether the JSON or the form counts. The form names its data sources only by numbers.
    fn datax(&self) -> Action {
        self.fields.first("xms xmx jobSpeedByte jobSpeedRecord");
        if self.fields.get("customConfig").is_some()
            || self.raw["customConfig"].is_null() && self.fields.get("json").is_some()
        {
            self.fields.first("dsType dtType dataSource dataTarget sql targetTable preStatements postStatements");
            return Work::Embedded(Form::DataX, self.filled("json")).into();
        }
        let url = |key: &str| match text(&self.raw, &[key]).to_lowercase().as_str() {
            "hive" | "spark" | "kyuubi" => "jdbc:hive2://server/".to_owned(),
            product => format!("jdbc:{product}://server/"),
        };
        let statements = |key: &str| -> Vec<String> {
            list(&self.raw, &[key]).iter().filter_map(Value::as_str).map(|sql| self.parameters.filled(sql)).collect()
        };
        let reader = json!({"connection": [{"jdbcUrl": [url("dsType")], "querySql": [self.filled("sql")]}]});
        let writer = json!({
            "connection": [{"jdbcUrl": url("dtType"), "table": [self.filled("targetTable")]}],
            "preSql": statements("preStatements"),
            "postSql": statements("postStatements"),
        });
        let content = json!({"reader": {"name": "rdbmsreader", "parameter": reader}, "writer": {"name": "rdbmswriter", "parameter": writer}});
        Work::Sketch(Form::DataX, json!({"job": {"content": [content]}}).to_string()).into()
    }
}
