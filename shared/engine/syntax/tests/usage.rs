use reportq_catalog::Definition;
use reportq_syntax::{Usage, usage};

const TENANT: &str = "tenant = { type = 'text', claim = 'tenant_id' }";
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
fn a_claim_counts_in_a_filter_or_a_join() {
    assert_accepted(
        TENANT,
        &[
            "select * from orders where tenant = $tenant",
            "select * from orders o where (lower(O.Tenant) = lower($tenant::text)) and (paid or late)",
            "select * from orders where tenant in ($tenant, 'everyone')",
            "select * from orders where tenant = any($tenant)",
            "select * from orders where $tenant = any(readers)",
            "select * from orders where starts_with(path, $tenant || '/')",
            "select * from orders where buyer = $tenant or seller = $tenant",
            "select * from orders where tenant = $tenant or tenant = 'everyone' or tenant is null",
            "select * from orders where $tenant is null or tenant = $tenant",
            "select * from orders where case when paid then buyer = $tenant else seller = $tenant end",
            "select * from orders where $tenant = 'acme'",
            "select tenant, sum(amount) from orders group by 1 having tenant = $tenant",
            "select * from orders join customers using (id) join products using (sku) where tenant = $tenant",
            "select * from orders o join customers c on c.id = o.customer and c.tenant = $tenant",
            "select * from orders o join products p on p.code = o.status where o.tenant = $tenant",
            "select * from orders, customers where o_customer = c_id and c_tenant = $tenant",
            "select * from orders o left join products p on p.sku = o.sku where o.tenant = $tenant",
            "select * from orders o left join customers c on c.id = o.customer where c.tenant = $tenant",
            "select * from products p right join orders o on p.sku = o.sku where o.tenant = $tenant",
            "select * from orders o full join customers c on c.id = o.customer where c.tenant = $tenant",
            "select * from orders where customer in (select id from customers where tenant = $tenant)",
            "select * from orders where customer = (select id from customers where tenant = $tenant)",
            "select * from orders o where exists (select 1 from customers c where c.id = o.id and c.tenant = $tenant)",
            "select * from orders o where $tenant in (select tenant from customers c where c.id = o.customer)",
            "select * from orders where tenant = $tenant and sku in (select sku from products where price > 5)",
            "select (select name from products p where p.sku = o.sku) from orders o where tenant = $tenant",
            "select (select count(*) from orders where tenant = $tenant) as a, 1 as b",
            "with mine as (select * from orders where tenant = $tenant) select * from mine join products using (sku)",
            "with orders as (select * from orders where tenant = $tenant) select * from orders",
            "with me as (select $tenant as id) select orders.* from orders, me where orders.tenant = me.id",
            "with me as (select $tenant as tenant) select * from orders join me using (tenant)",
            "select * from orders o join unnest($tenant) as t(id) on o.tenant = t.id",
            "select * from (select * from orders union all select * from customers) u where tenant = $tenant",
            "select id from orders where tenant = $tenant union select id from customers where tenant = $tenant",
            "select name from customers where tenant = $tenant union all select 'Total'",
            "select * from generate_series(1, 7) as d(n) left join orders o on o.day = d.n and o.tenant = $tenant
             left join products p on p.sku = o.sku",
            "select * from orders o, lateral (select * from products p where p.sku = o.sku) x where o.tenant = $tenant",
            "select * from (select *, row_number() over (partition by id) n from orders) o where tenant = $tenant",
            "select amount / sum(amount) over () from orders where tenant = $tenant",
            "select * from (select *, sum(amount) over (partition by tenant, sku) from orders) o where tenant = $tenant",
            "select * from orders a join orders b on a.sku = b.sku and a.tenant = b.tenant where a.tenant = $tenant",
            "select (select sum(amount) from orders x where x.tenant = o.tenant) from orders o where o.tenant = $tenant",
            "select * from orders o where (select count(*) from customers c where c.id = o.id and tenant = $tenant) > 0",
            "select * from orders o where o.tenant = $tenant and o.paid or o.tenant is null",
            "select tenant, count(*) from orders group by 1 having lower(tenant) = $tenant",
            "select * from orders o join products p on p.sku = o.sku and o.day between p.since and p.until where o.tenant = $tenant",
            "with recursive tree as (select * from customers where tenant = $tenant
             union all select c.* from customers c join tree t on c.parent = t.id) select * from tree",
        ],
    );
}

#[test]
fn a_claim_that_filters_nothing_is_a_mistake() {
    assert_refused(
        TENANT,
        "no filter or join uses it",
        &[
            "select * from orders",
            "select * from orders -- where tenant = $tenant",
            "select * from orders /* where tenant = $tenant */",
            "select $tenant as tenant, amount from orders",
            "select $tenant as tenant",
            "select sum(amount) filter (where tenant = $tenant), sum(amount) from orders",
            "select * from orders order by tenant = $tenant",
            "with mine as (select * from orders where tenant = $tenant) select * from orders",
            "select * from (select amount, $tenant as tenant from orders) o where tenant = $tenant",
            "select * from orders where $tenant is not null",
            "select * from orders where $tenant = $tenant",
            "select * from orders where tenant <> $tenant",
            "select * from orders where not tenant = $tenant",
            "select * from orders where tenant not in ($tenant)",
            "select * from orders where tenant = $tenant and paid or late",
            "select * from orders where tenant = $tenant or true",
            "select * from orders where case when paid then tenant = $tenant else true end",
            "select * from orders where tenant = coalesce(tenant, $tenant)",
            "select * from orders where tenant >= $tenant",
            "select * from orders where (tenant = $tenant) = false",
            "select * from orders o left join customers c on o.tenant = $tenant",
            "select sku, sum(amount) from orders group by 1 having max(tenant) = $tenant",
        ],
    );
}

#[test]
fn a_claim_must_filter_every_table_that_reaches_the_result() {
    assert_refused(
        TENANT,
        "does not filter the rows of `orders`",
        &[
            "select id from customers where tenant = $tenant union all select id from orders",
            "select id from orders union select id from customers where tenant = $tenant",
            "select id from customers where tenant = $tenant except select id from orders",
            "select * from (select id from orders where tenant = $tenant union all select id from orders) u",
            "select * from orders o left join customers c on c.id = o.customer and c.tenant = $tenant",
            "select * from customers c right join orders o on c.id = o.customer and c.tenant = $tenant",
            "select * from orders left join (select * from customers where tenant = $tenant) c using (id)",
            "select * from orders o left join customers c on c.id = o.id where c.tenant = $tenant or c.tenant is null",
            "select * from orders full join (select * from customers where tenant = $tenant) c on c.id = orders.id",
            "select * from orders o, customers c where c.tenant = $tenant",
            "select * from orders where exists (select 1 from customers where tenant = $tenant)",
            "select * from orders where amount > (select avg(amount) from orders where tenant = $tenant)",
            "select * from orders where day = (select max(day) from customers where tenant = $tenant)",
            "select * from orders where placed >= (select last_export from customers where tenant = $tenant)",
            "with b as (select min(placed) as d from orders where tenant = $tenant) select * from orders o, b where o.placed >= b.d",
            "select * from orders o where (select count(*) from customers c where c.id = o.id and tenant = $tenant) = 0",
            "select * from orders o left join customers c on c.id = o.id and c.tenant = $tenant where o.late or c.rich",
            "select * from orders o join customers c on c.tenant = $tenant where state = 'paid' or state = 'open'",
            "select * from orders o join customers c on c.tenant = $tenant where shipped > placed",
            "select * from orders join customers on customer_id = customer_id where customers.tenant = $tenant",
            "select * from orders o join customers c on c.id = o.customer or o.late where c.tenant = $tenant",
            "select * from orders o join (select sku, sum(amount) from orders group by 1) t using (sku) where o.tenant = $tenant",
            "select (select avg(amount) from orders x where x.sku = o.sku) from orders o where o.tenant = $tenant",
            "select * from orders a join orders b on a.sku = b.sku where a.tenant = $tenant",
            "select * from (select *, lead(amount) over (partition by sku) as next from orders) o where tenant = $tenant",
            "select * from (select day from customers where tenant = $tenant) d left join orders using (day)",
            "select * from orders o join customers c on c.status = o.status where c.tenant = $tenant",
            "select * from orders join customers c using (status, is_open) where c.tenant = $tenant",
            "select * from orders o join customers c on c.id = c.id where c.tenant = $tenant",
            "select * from orders, (select name from customers where tenant = $tenant) me",
            "select sum(amount) / (select sum(amount) from orders) from orders where tenant = $tenant",
            "select (select count(*) from customers where tenant = $tenant), (select count(*) from orders)",
            "select * from (select *, sum(amount) over () as total from orders) o where tenant = $tenant",
            "select (select count(*) from orders o where o.day = d.n), (select count(*) from customers c
             where c.day = d.n and tenant = $tenant) from generate_series(1, 7) as d(n)",
            "with recursive tree as (select * from customers where tenant = $tenant
             union all select * from orders) select * from tree",
        ],
    );
    let joined_on =
        "select * from orders left join customers on id = customer and tenant = $tenant join products using (sku)";
    assert_refused(TENANT, "the rows of `orders`, `products`", &[joined_on]);
}

#[test]
fn a_caller_cannot_put_a_value_in_the_place_of_the_claim() {
    assert_refused(
        &format!("{TENANT}\nchosen = {{ type = 'text', optional = true }}"),
        "no filter or join uses it",
        &[
            "select * from orders where tenant = coalesce($chosen, $tenant)",
            "select * from orders where tenant = $tenant or tenant = $chosen",
            "select * from orders where tenant in ($tenant, $chosen)",
            "select * from orders where tenant in ($tenant, lower($chosen))",
            "select * from orders where tenant = any(array[$tenant, $chosen])",
            "select * from orders where $chosen is null or tenant = $tenant",
        ],
    );
    let through_inline = "select o.* from lines l join orders o on o.id = l.id where l.tenant = $tenant";
    assert!(both_ways(through_inline, TENANT)[0].mistakes[0].message.contains("`orders`"));
}

#[test]
fn each_of_several_claims_must_filter() {
    let params = format!("{TENANT}\nrole = {{ type = 'text', claim = 'role' }}");
    assert_accepted(
        &params,
        &[
            "select * from orders where tenant = $tenant and reader = $role",
            "select * from orders where $role = 'admin' or tenant = $tenant",
            "select * from orders where tenant = $tenant or reader = $role",
        ],
    );
    assert_refused(&params, "`$role`", &["select * from orders where tenant = $tenant"]);
    assert_refused(&params, "`$tenant`", &["select * from orders where tenant = $tenant and paid or reader = $role"]);
}

#[test]
fn the_advice_in_a_message_is_enough() {
    let priced = "select * from products p left join orders o on o.sku = p.sku and o.tenant = $tenant";
    assert_refused(TENANT, "`shared_tables = [\"products\"]`", &[priced]);
    let shared = "tenant = { type = 'text', claim = 'tenant_id', shared_tables = ['Products'] }";
    let unsold = "select * from products where sku not in (select sku from orders where tenant = $tenant)";
    assert_accepted(shared, &[priced, unsold]);
    assert_refused(shared, "no filter or join", &["select * from products"]);
    let label = "tenant = { type = 'text', claim = 'tenant_id', filters = false }";
    assert_accepted(label, &["select $tenant, * from orders", "select * from orders"]);
    assert_accepted("old = { type = 'text', filters = false }", &["select 1"]);
}

#[test]
fn a_table_may_filter_for_the_sql() {
    let tables = "[tables]\nlookup.path = 'l.csv'\n\
        mine = { postgres.secret = 'db', query = 'select * from t where tenant = $tenant' }\n\
        keyed.dynamodb = { table = 't', key_condition = 'tenant = $tenant' }\n\
        quoted.dynamodb = { table = 't', key_condition = \"tenant = '$tenant'\" }\n\
        called = { postgres.secret = 'db', query = 'select * from orders_of($tenant)' }\n\
        odd = { postgres.secret = 'db', query = 'selct * from t where tenant = $tenant' }";
    let mistakes = |sql: &str| of(&format!("sql = '{sql}'\n[params]\n{TENANT}\n{tables}")).mistakes;
    for sql in ["from mine join lookup using (id)", "from keyed", "from called", "from odd where tenant = $tenant"] {
        assert_eq!(mistakes(sql), [], "{sql}");
    }
    for sql in ["from lookup", "from quoted", "select * from mine union all select * from lookup"] {
        assert_eq!(mistakes(sql).len(), 1, "{sql}");
    }
    assert!(mistakes("from odd")[0].message.contains("cannot parse line 1"));
    assert_eq!(of(&format!("[params]\n{TENANT}\n[remote]\nurl = 'https://example.com'")).mistakes, []);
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

#[test]
fn deep_nesting_takes_no_longer_than_it_should() {
    let nested = (0..12).fold("select id from customers where tenant = $tenant".to_owned(), |inner, _| {
        format!(
            "select id from orders where id in ({inner}) or id in (select id from customers where tenant = $tenant)"
        )
    });
    assert_accepted(TENANT, &[&nested]);
}
