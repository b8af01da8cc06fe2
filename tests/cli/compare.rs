use serde_json::Value;

use crate::harness::{Project, REPOSITORY, items, text};

const SCRIPTS: &str = "-- file: bin/a.sh
    hive -e \"INSERT OVERWRITE TABLE d.a PARTITION (dt = '$1') SELECT id FROM s.x WHERE dt = '$1'\"
    -- file: sql/b.sql
    INSERT OVERWRITE TABLE d.b PARTITION (dt = '${day}') SELECT id FROM d.a WHERE dt = '${day}'
    -- file: sql/c.sql
    INSERT OVERWRITE TABLE d.c SELECT id FROM d.b WHERE dt = '${day}'
    -- file: sql/d.sql
    INSERT OVERWRITE TABLE d.d SELECT id FROM d.b WHERE dt = date_sub('${day}', 1)
    -- file: sql/idle.sql
    SELECT 1";

fn pairs(list: &Value) -> Vec<String> {
    let mut pairs: Vec<String> =
        items(list).iter().map(|edge| format!("{} {}", text(&edge["from"]), text(&edge["to"]))).collect();
    pairs.sort();
    pairs
}

fn schedule(files: &str, named: &str) -> Value {
    let project = Project::new(SCRIPTS);
    project.add(files);
    let found = project.json(&format!("compare {named}"))["schedules"][0].take();
    assert_eq!(
        items(&found["jobs"]).iter().filter(|job| !job["error"].is_null()).collect::<Vec<_>>(),
        [] as [&Value; 0]
    );
    found
}

#[test]
fn a_folder_of_azkaban_jobs() {
    let found = schedule(
        "-- file: jobs/all.properties
        day=${azkaban.flow.start.year}-${azkaban.flow.start.month}-${azkaban.flow.start.day}
        -- file: jobs/a.job
        type=command
        command=sh /opt/etl/bin/a.sh \\
          ${day}
        dependencies=b
        -- file: jobs/more/b.job
        type=command
        command=hive -hivevar day=${day} -f /opt/etl/sql/b.sql
        -- file: jobs/c.job
        type=javaprocess
        main.args=sql c.sql day=${day}
        -- file: jobs/d.job
        type=command
        command=hive -d day=${day} -f d.sql
        dependencies=a, c",
        "jobs",
    );
    assert_eq!(pairs(&found["edges"]), ["a d", "b a", "c d"]);
    assert_eq!((pairs(&found["missing"]), pairs(&found["reversed"])), (vec!["b c".into()], vec!["a b".into()]));
    assert_eq!(pairs(&found["needless"]), ["c d"]);
    assert_eq!(found["jobs"][0]["script"], "bin/a.sh");
}

#[test]
fn an_azkaban_flow_with_a_flow_in_it() {
    let found = schedule(
        "-- file: daily.flow
        config: {run: hive -d day=2026-03-01 -f}
        nodes:
          - {name: a, type: command, config: {command: a.sh 2026-03-01}}
          - name: inner
            type: flow
            dependsOn: [a]
            nodes:
              - {name: b, type: command, config: {command: '${run} b.sql'}}
              - {name: end, type: noop, dependsOn: [b]}
          - {name: c, type: command, dependsOn: [inner], config: {command: '${run} c.sql'}}",
        "daily.flow",
    );
    assert_eq!(pairs(&found["edges"]), ["a inner:b", "inner:b c"]);
    assert_eq!((&found["depth"]["kept"], pairs(&found["missing"]).len()), (&3.into(), 0));
}

#[test]
fn an_oozie_workflow_with_its_coordinator() {
    let hive = |name: &str, next: &str| {
        format!(
            "<action name='{name}'><hive xmlns='uri:h'><script>${{root}}/{name}.sql</script><param>day=${{day}}</param></hive><ok to='{next}'/><error to='undo'/></action>"
        )
    };
    let files = format!(
        "-- file: app/job.properties\nroot=hdfs:///etl/sql\n-- file: app/coordinator.xml\n\
         <coordinator-app frequency='${{coord:days(1)}}'><action><workflow><app-path>/etl/app</app-path><configuration><property><name>day</name>\
         <value>${{coord:formatTime(coord:dateOffset(coord:nominalTime(), -1, 'DAY'), 'yyyy-MM-dd')}}</value></property></configuration></workflow></action></coordinator-app>\n\
         -- file: app/workflow.xml\n<workflow-app xmlns='uri:w'><start to='f'/><fork name='f'><path start='a'/><path start='b'/></fork>\
         <action name='a'><shell><exec>a.sh</exec><argument>${{day}}</argument></shell><ok to='j'/></action>{}\
         <join name='j' to='which'/><decision name='which'><switch><case to='c'>x</case><default to='d'/></switch></decision>{}{}<action name='undo'><fs/><ok to='end'/></action><end name='end'/></workflow-app>",
        hive("b", "j"),
        hive("c", "end"),
        hive("d", "end")
    );
    let found = schedule(&files, "app/workflow.xml");
    assert_eq!(pairs(&found["edges"]), ["a c", "a d", "b c", "b d"]);
    assert_eq!(pairs(&found["missing"]), ["a b"]);
}

#[test]
fn dolphinscheduler_old_and_new() {
    let sql = |table: &str, from: &str| {
        format!(
            "INSERT OVERWRITE TABLE {table} PARTITION (dt = '$[yyyyMMdd-1]') SELECT 1 FROM {from} WHERE dt = '${{day}}'"
        )
    };
    let globals = r#"[{"prop": "day", "value": "${system.biz.date}"}]"#;
    let parameters = |table, from| serde_json::json!({"type": "HIVE", "sql": sql(table, from)});
    let old = serde_json::json!({"globalParams": globals, "tasks": [
        {"name": "a", "type": "SQL", "params": parameters("d.a", "s.x"), "preTasks": []},
        {"name": "off", "type": "SQL", "runFlag": "FORBIDDEN", "params": parameters("d.a", "s.x"), "preTasks": ["a"]},
        {"name": "b", "type": "SQL", "params": parameters("d.b", "d.a"), "preTasks": ["off"]},
        {"name": "c", "type": "SQL", "params": parameters("d.c", "d.b"), "preTasks": "[\"a\"]"}]});
    let task = |code: u32, name: &str, parameters: Value| serde_json::json!({"code": code, "name": name, "taskType": "SQL", "taskParams": parameters});
    let exports = [
        serde_json::json!({"data": {"totalList": [{"id": 1, "name": "p", "processDefinitionJson": old.to_string()}]}}),
        serde_json::json!([{"processDefinition": {"code": 9, "name": "p", "globalParams": globals},
            "taskDefinitionList": [task(1, "a", parameters("d.a", "s.x")), task(2, "b", parameters("d.b", "d.a")), task(3, "c", parameters("d.c", "d.b"))],
            "processTaskRelationList": [{"preTaskCode": 0, "postTaskCode": 1}, {"preTaskCode": 1, "postTaskCode": 2}, {"preTaskCode": 1, "postTaskCode": 3}]}]),
    ];
    for export in exports {
        let files = format!("-- file: export.json\n{export}");
        let found = schedule(&files, "export.json");
        assert_eq!(
            (pairs(&found["edges"]), pairs(&found["missing"])),
            (vec!["a b".into(), "a c".into()], vec!["b c".into()])
        );

        let project = Project::new(&files);
        project.run("init --from export.json").passes();
        assert_eq!(project.edges(), ["p_a -> p_b [0,0]", "p_b -> p_c [0,0]", "s.x -> p_a [0,0]"]);
    }
}

#[test]
fn no_edge_beside_an_unknown_job_is_needless_and_init_keeps_its_order() {
    let project = Project::new(SCRIPTS);
    project.write("jobs.csv", "job,command,upstream\na,sh bin/a.sh ${ds},\nmail,java -jar mail.jar ${ds},a\nb,hive -d day=${ds} -f sql/b.sql,mail\n");
    let ran = project.run("compare jobs.csv").passes();
    assert!(
        ran.out.contains("mail: ") && ran.out.contains("sql/idle.sql") && ran.out.contains("0  Needless"),
        "{}",
        ran.out
    );
    project.run("init --from jobs.csv").passes();
    assert_eq!(
        project.edges(),
        ["bin.a -> job.mail [0,0]", "bin.a -> sql.b [0,0]", "job.mail -> sql.b [0,0]", "s.x -> bin.a [0,0]"]
    );
    project.run("generate").passes();
}

#[test]
fn mends_keep_the_encoding_and_the_line_ends() {
    let project = Project::new("-- file: sqldag.yml\nencoding: gbk");
    let script = |comma: &str, day: &str| {
        let text = format!(
            "-- 订单，明细\r\nINSERT OVERWRITE TABLE d.a SELECT '，'{comma}id\r\nFROM s.x WHERE dt = {day} AND ds <= current_date()\n"
        );
        encoding_rs::GBK.encode(&text).0.into_owned()
    };
    project.write("daily/a.sql", script("，", "date_sub(current_date(), 1)"));
    project.run("check --fix --diff").says("+INSERT OVERWRITE TABLE d.a SELECT '，',id");
    project.run("check --summary").says("1  error  syntax");
    project.run("check --fix").passes().says("0 errors, 0 warnings");
    assert_eq!(std::fs::read(project.path("daily/a.sql")).unwrap(), script(",", "DATE '${ds}'"));
}

#[test]
fn a_rerun_of_the_wall_clock_is_refused() {
    let project =
        Project::new("-- file: daily/a.sql\nINSERT OVERWRITE TABLE d.a SELECT id FROM s.x WHERE dt = current_date()");
    assert_eq!(project.run("rerun daily.a --date 2026-03-02").says("wall clock").code, 2);
}

/// Each block of shell in a page runs in turn, and each block of YAML that names a file is what that file then holds.
pub fn follow(page: &str, project: &Project) {
    let page = std::fs::read_to_string(format!("{REPOSITORY}/docs/{page}")).unwrap();
    let mut ran = 0;
    let mut last = String::new();
    for (kind, block) in page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        match kind {
            "sh" => {
                let done = project.shell(&block.replace("   # fails", " && exit 9 || test $? = 1 #"));
                assert_eq!(done.code, 0, "{block}{}{}", done.out, done.err);
                ran += 1;
                last = done.out + &done.err;
            }
            "text" => {
                for line in block.lines() {
                    assert!(last.contains(line.trim()), "`{line}` is not in:\n{last}");
                }
            }
            "yaml" if block.starts_with("version") => assert_eq!(project.read("sqldag.yml"), block),
            _ => {}
        }
    }
    assert!(ran > 2);
}

#[test]
fn the_guide_to_moving_holds() {
    let project = Project::new("");
    project.copy(format!("{REPOSITORY}/examples/azkaban").as_ref(), "");
    follow("moving.md", &project.committed());
}
