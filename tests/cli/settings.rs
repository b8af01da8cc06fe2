use crate::harness::{Project, items, text};

const SCRIPTS: &str = "
    -- file: daily/a.sql
    -- 订单
    INSERT OVERWRITE TABLE d.a SELECT 1 AS 金额
    -- file: daily/b.sql
    INSERT OVERWRITE TABLE d.b SELECT 金额 FROM d.a";

fn ids(project: &Project) -> Vec<String> {
    items(&project.json("graph")["tasks"]).iter().map(|task| text(&task["id"]).to_owned()).collect()
}

#[test]
fn finding_no_tasks_is_an_error() {
    for command in ["check", "generate", "graph", "deadlines"] {
        Project::new("-- file: dayly/a.sql\nSELECT 1").run(command).exits(2).says("no tasks");
    }
}

#[test]
fn a_slip_in_the_settings_has_a_place_and_a_remedy() {
    for (settings, place, remedy) in [
        ("name: x\ntimzone: UTC", "sqldag.yml:2", "timezone"),
        ("tasks:\n  daily.a:\n    dedline: '08:00'", "sqldag.yml:3", "deadline"),
        ("schedule: {start: '02:00'}\ntasks: {daily.a: {deadline: '01:00'}}", "sqldag.yml:2", "25:00"),
        ("rules: {max-dept: off}", "sqldag.yml:1", "max-depth"),
        ("timezone: Beijing", "sqldag.yml:1", "Asia/Shanghai"),
        ("version: 2", "sqldag.yml:1", "upgrade"),
        ("dialect: [hive]", "sqldag.yml:1", "takes one word"),
    ] {
        let project = Project::new(SCRIPTS);
        project.write("sqldag.yml", settings);
        project.run("check").exits(2).says(place).says(remedy);
    }
}

#[test]
fn files_give_the_same_graph_however_they_were_saved() {
    let savers: [fn(&str) -> Vec<u8>; 3] = [
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    let clean = || Project::new(&format!("{SCRIPTS}\n-- file: sqldag.yml\n# 设置\ntasks: {{daily.b: {{core: true}}}}"));
    for save in savers {
        let project = clean();
        for path in ["daily/a.sql", "daily/b.sql", "sqldag.yml"] {
            project.write(path, save(&project.read(path)));
        }
        assert_eq!(project.run("graph"), clean().run("graph").passes());
    }
}

#[test]
fn another_encoding_must_be_named() {
    let project = Project::new(SCRIPTS);
    let expected = project.run("lineage daily").passes();
    for path in ["daily/a.sql", "daily/b.sql"] {
        project.write(path, encoding_rs::GBK.encode(&project.read(path)).0);
    }
    project.run("check").exits(1).says("encoding");
    project.write("sqldag.yml", "encoding: gbk");
    assert_eq!(project.run("lineage daily"), expected);
}

#[test]
fn scripts_are_found_at_any_depth_and_in_any_case() {
    let project = Project::new(
        "-- file: sqldag.yml
        exclude: ['daily/old/**']
        -- file: daily/x/y/订单 表.SQL
        INSERT OVERWRITE TABLE a SELECT 1
        -- file: weekly/b.HQL
        INSERT OVERWRITE TABLE b SELECT 1
        -- file: daily/old/c.sql
        nonsense",
    );
    assert_eq!(ids(&project), ["daily.x.y.订单 表", "weekly.b"]);
    assert_eq!(project.run("-C daily/x graph"), project.run("graph"));
}

#[test]
fn instances_have_their_own_variables_and_a_header_wins() {
    let project = Project::new(
        "-- file: sqldag.yml
        vars: {db: wrong}
        tasks: {daily.load: {vars: {db: also_wrong}, instances: {cn: {site: cn}, us: {site: us}}}}
        -- file: daily/load.sql
        -- sqldag: {vars: {db: ods}}
        INSERT OVERWRITE TABLE ${db}.t_${site} SELECT 1
        -- file: daily/use.sql
        INSERT OVERWRITE TABLE u SELECT * FROM ods.t_us",
    );
    assert_eq!(ids(&project), ["daily.load.cn", "daily.load.us", "daily.use"]);
    assert_eq!(project.edges(), ["load.us -> use [0,null]"]);
}
