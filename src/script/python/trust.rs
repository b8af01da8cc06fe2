//! What can be said of a call into a library that no row of the table models.

use crate::script::words::is_among;

/// These libraries neither keep nor change what they are given, and give none of it back.
const ONLY_READ: &str = "abs ascii base64 bin bool bytes calendar callable chardet chr codecs csv datetime dateutil dbutils \
    decimal delta display displayHTML divmod email findspark float format fractions glob gzip hasattr hash hashlib hex html \
    http id input int isinstance issubclass json len locale logging loguru math matplotlib numpy object open ord os pandas \
    pathlib pendulum pickle platform pow pprint print py4j pyarrow pyspark pytz range raw_input re reload repr requests \
    round scipy seaborn shlex shutil sklearn smtplib socket statistics str string struct sys tempfile textwrap time \
    timedelta traceback type typing unicode unicodedata urllib urllib2 urllib3 uuid warnings xml yaml zipfile zoneinfo \
    openpyxl xlrd xlsxwriter xlwt ast awsglue cStringIO deepdiff StringIO long macros pipes xrange";
/// The same holds for the methods of these kinds of object, which the table's own rows make.
const OWN_KINDS: &str = "Path Pattern Match file parser ini section reader writer connection DeltaTable Template \
    JinjaTemplate moment";
/// These libraries touch no table, apart from the calls that the library table models.
const TOUCH_NO_TABLE: &str = "__future__ abc all any argparse array atexit bisect click collections commands concurrent \
    ConfigParser configparser contextlib copy dataclasses dict dotenv enum enumerate filter fnmatch frozenset functools gc \
    getattr getopt heapq inspect io iter itertools jinja2 list map max min multiprocessing namedtuple next operator optparse \
    queue random redis reversed set signal six sorted sqlite3 subprocess sum threading toml tomli tomllib tqdm tuple types \
    typing_extensions vars weakref zip Executor Future partial property slice field \
    clickhouse_connect clickhouse_driver cx_Oracle impala mysql MySQLdb oracledb prestodb psycopg psycopg2 pyhive pymssql \
    pymysql sqlalchemy trino classmethod globals locals pyhs2 reduce setattr staticmethod super \
    airflow backoff builtins retry retrying tenacity";

/// Most of what these libraries have only works on rows in memory. The rest is told by the start of its name.
const DATA_LIBRARIES: &str = "awsglue connection dbutils delta py4j pyspark";
const MOVING_VERBS: &str = "binaryFiles callproc clone convertToDelta copy_ getSink getSource \
    hadoopFile hadoopRDD insert load newAPIHadoop purge query read_ save tableName transition_ to_delta to_spark_io write";
/// All that a reader, a writer or a Delta table can do besides reading or storing rows.
const BUILDING: &str = "bucketBy clusterBy outputMode partitionBy partitionedBy queryName schema sortBy tableProperty \
    trigger using";

/// How far a library can be trusted.
#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    OnlyReads,
    TouchesNoTable,
    None,
}

pub fn package_of(path: &str) -> &str {
    path.split('.').next().unwrap_or_default()
}

pub fn trust_in(path: &str) -> Trust {
    let package = package_of(path);
    let is_exception =
        ["Error", "Exception", "Warning", "Exit", "Interrupt", "Iteration"].iter().any(|end| package.ends_with(end));
    if is_among(package, ONLY_READ) || is_among(package, OWN_KINDS) || is_exception {
        Trust::OnlyReads
    } else if is_among(package, TOUCH_NO_TABLE) {
        Trust::TouchesNoTable
    } else {
        Trust::None
    }
}

/// Returns whether a call may read or store rows, though its library changes nothing of the script's.
pub fn may_move_rows(path: &str) -> bool {
    let package = package_of(path);
    let name = path.rsplit('.').next().unwrap_or_default();
    match package {
        "reader" | "writer" | "DeltaTable" => !is_among(name, BUILDING),
        "connection" if name.starts_with("execute") => true,
        "os" => name.starts_with("exec") || name.contains("spawn"),
        _ if path.starts_with("pyspark.ml") || path.starts_with("pyspark.sql.functions") => false,
        _ => is_among(package, DATA_LIBRARIES) && MOVING_VERBS.split_whitespace().any(|verb| name.starts_with(verb)),
    }
}
