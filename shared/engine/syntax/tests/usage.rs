use reportq_catalog::Definition;
use reportq_syntax::{Usage, usage};

const FILES: &str = "orders.path = 'o.csv'\ncustomers.path = 'c.csv'\nproducts.path = 'p.csv'\nlines.inline = true";

fn of(toml: &str) -> Usage {
    usage(&Definition::parse("report", toml).unwrap())
}

/// The same query as a definition's `sql`, and as the `query` that PostgreSQL runs.
fn both_ways(sql: &str, params: &str) -> [Usage; 2] {
    [
        of(&format!("sql = '''\n{sql}\n'''\n[params]\n{params}\n[tables]\n{FILES}")),
        of(&format!("[params]\n{params}\n[tables.t]\npostgres.secret = 'db'\nquery = '''\n{sql}\n'''")),
    ]
}

#[track_caller]
fn assert_accepted(params: &str, queries: &[&str]) {
    for sql in queries {
        for usage in both_ways(sql, params) {
            assert!(usage.mistakes.is_empty() && usage.unused.is_empty(), "{sql}: {usage:?}");
        }
    }
}

#[track_caller]
fn assert_refused(params: &str, words: &str, queries: &[&str]) {
    for sql in queries {
        for usage in both_ways(sql, params) {
            assert!(usage.mistakes.iter().any(|mistake| mistake.message.contains(words)), "{sql}: {usage:?}");
        }
    }
}

#[test]
fn a_claim_that_nothing_uses_is_a_mistake_unless_it_need_not_filter() {
    let shared = "tenant = { type = 'text', claim = 'tenant_id', shared_tables = ['orders'] }";
    assert_refused(shared, "no query and no access rule uses it", &["select * from orders -- $tenant"]);
    let label = "tenant = { type = 'text', claim = 'tenant_id', filters = false }";
    assert_accepted(label, &["select $tenant, * from orders", "select * from orders"]);
    assert_accepted("old = { type = 'text', filters = false }", &["select 1"]);
}

#[test]
fn a_parameter_that_the_result_does_not_depend_on_is_unused() {
    let param = "p = { type = 'text' }";
    for sql in [
        "select * from orders -- $p",
        "select '$p' from orders",
        "with spare as (select * from orders where a = $p) select * from orders",
        "select a from (select a, $p as b from orders) o",
        "select a from (select a, b from orders union all select a, $p from customers) u",
        "select * from orders where exists (select $p from customers)",
    ] {
        both_ways(sql, param).iter().for_each(|usage| assert_eq!(usage.unused, ["p"], "{sql}"));
    }
    assert_accepted(
        param,
        &[
            "select $p",
            "select * from orders limit $p",
            "select * from (select a, $p as b from orders) o",
            "select y from (select a, $p from orders) o(x, y)",
            "select a from (select a, b + $p as c from orders) o where c > 1",
            "select a from (select a, b + $p as c from orders order by c limit 1) o",
            "select a from (select a, b + $p from orders group by 1, 2) o",
            "select a from (select distinct a, b + $p from orders) o",
            "select a from orders join (select $p as b) x using (b)",
            "select to_jsonb(o) from (select $p as b) o",
            "select * from generate_series(1, $p)",
            "select * from (values (1), ($p)) v",
            "select sum(a) over w from orders window w as (order by a rows $p preceding)",
            "select * from orders o left join customers c on c.a = $p",
        ],
    );
    let unread = "sql = 'select 1'\nparams.p.type = 'text'\ntables.t = { postgres.secret = 'db', query = 'select $p' }";
    assert_eq!(of(unread).unused, ["p"]);
}

#[test]
fn a_parameter_is_no_name_and_is_not_read_inside_quotes() {
    let param = "p = { type = 'text' }";
    assert_refused(
        param,
        "has no effect",
        &[
            "select * from orders order by $p",
            "select * from orders order by a, lower($p) desc",
            "select * from orders order by case when $p = 'a' then 1 else 2 end",
            "select $p, count(*) from orders group by $p",
            "select count(*) from orders group by rollup (a, $p)",
            "select rank() over (order by $p) from orders",
            "select sum(a) over (partition by $p) from orders",
            "select string_agg(a, ',' order by $p) from orders",
            "select distinct on ($p) * from orders",
        ],
    );
    assert_refused(
        param,
        "inside quotes",
        &[
            "select * from orders where name ilike '%$p%'",
            "select * from orders where $p is null or lower(name) like lower('%$p%')",
            "select $p from orders where name = '$p'",
        ],
    );
    assert_accepted(
        param,
        &[
            "select * from orders order by case when $p = 'a' then a end",
            "select a from orders group by a order by count(*) * $p",
            "select $p as label, count(*) from orders group by 1",
            "select '$p' from orders where name like '%' || $p || '%' and price <> '$pounds'",
        ],
    );
    assert_eq!(both_ways("select *\nfrom orders\norder by $p", param)[0].mistakes[0].line, 4);
}

#[test]
fn a_query_for_the_database_only_reads() {
    let mistakes = |query: &str| of(&format!("[tables.t]\npostgres.secret = 'db'\nquery = '{query}'")).mistakes;
    for query in [
        "delete from orders returning id",
        "/* tidy */ UPDATE orders set (a) = row(1) where current of c returning *",
        "with gone as (delete from orders returning id) select * from gone",
        "select * into copy from orders",
        "select * from orders for update",
        "select 1; select 2",
        "drop table orders",
    ] {
        assert!(mistakes(query)[0].message.contains("read-only"), "{query}");
    }
    for query in ["select 1;", "table orders", "values (1)", "show all", "selct nonsense"] {
        assert_eq!(mistakes(query), [], "{query}");
    }
}
