"""The forms that generated expressions take, by type. `{int}` is an expression of that type.

A `ratio` is a quotient, whose text has 12 places by design, so it becomes text only when rounded.
"""

from string import Formatter

UNITS = ["year", "quarter", "month", "week", "day", "hour", "minute"]
DATE_FIELDS = ["year", "quarter", "month", "week", "day", "dow", "isodow", "doy", "isoyear"]


def _lines(text: str) -> list[str]:
    return [form.strip() for line in text.strip().splitlines() for form in line.split(" ; ")]


def _quoted(values: list[str]) -> list[str]:
    return [f"'{value}'" for value in values]


LITERALS = {
    "int": _lines("0 ; 1 ; 2 ; 3 ; 7 ; 12 ; 100 ; (-1) ; (-5) ; null::int"),
    "num": _lines("0.5 ; 2.50 ; 0.125 ; (-1.5) ; 19.99 ; 100.0 ; 0.0 ; 1e2 ; null::numeric(5,1)"),
    "ratio": _lines("(1 / 3.0) ; (2.5 / 7)"),
    "float": _lines("0.25::float8 ; (-3)::float8 ; 1e10::float8 ; 0.1::float8"),
    "text": _lines("'' ; 'a' ; 'paid' ; 'É' ; ' x ' ; 'A-b c' ; '12' ; '%' ; null::text"),
    "bool": _lines("true ; false ; null::boolean"),
    "date": _lines("date '2024-02-29' ; date '2024-03-10' ; '2024-12-31'::date ; null::date"),
    "stamp": _lines("timestamp '2024-03-10 02:30' ; timestamp '2024-01-31 23:59:59.5'"),
    "instant": _lines("timestamptz '2024-11-03 01:30' ; timestamptz '2024-03-31 00:30:00+00'"),
    "span": _lines("""
        interval '1 day' ; interval '36 hours' ; interval '1 mon 2 days' ; interval '-90 minutes'
        interval '1.5 weeks' ; interval '1 year -1 day' ; interval '0' ; interval '2' month
    """),
    "time": _lines("time '09:30' ; time '23:59:59.25'"),
    "json": _lines("""'5'::jsonb ; '"a"'::jsonb ; '[1, "a"]'::jsonb ; '{{"w": 9.0}}'::jsonb"""),
    "list": _lines("array['a', 'b'] ; array['paid', null] ; '{{}}'::text[] ; null::text[]"),
    "small": _lines("0 ; 1 ; 2 ; 3 ; 5 ; -1 ; -2"),
    "count": _lines("1 ; 2 ; 3"),
    "unit": _quoted(UNITS),
    "field": DATE_FIELDS,
    "days": _quoted(["1 day", "1 month", "3 months", "2 weeks", "1 year", "-1 month"]),
    "zone": _quoted(["UTC", "Europe/Paris", "America/New_York", "Asia/Kathmandu", "EST"]),
    "like": _quoted(["%a%", "_a%", "g%", "%\\%%", "%\\_%", "", "%", "É%", "%e", "a_b", "%_%_"]),
    "regex": _quoted(
        _lines(r"""
            [aeiou] ; ^[A-Z] ; \d+ ; (\w+) (\w+) ; a|ad|ada ; \s* ; . ; e.*?s ; [[:alpha:]]+ ; \yo
            (i|e)(.?) ; [^a-z ]$ ; \W ; x* ; ^(.)(.*)$ ; n.s ; [%_] ; \d{{2}} ; (a)|(e)
        """)
    ),
    "picture": _quoted(
        _lines("""
            YYYY-MM-DD ; Mon DD, YYYY ; FMDay FMDDth FMMonth ; HH12:MI:SS.MS am ; IYYY-"W"IW-ID
            DAY MONTH ; YY/Q/W/WW/DDD/D ; HH24:MI:SS.US TZH:TZM OF ; dy mon rm J SSSS ; FMHH24h
        """)
    ),
    "mask": _quoted(
        _lines("""
            999,999.99 ; FM999,990.00 ; 0000 ; FM9990.099 ; S9999D9 ; 99999MI ; 9G999PR ; FM99.99
            $9,999.00 ; 990.0% ; 9999S ; FM0 ; 90909.90
        """)
    ),
    "op": _lines("= ; <> ; < ; <= ; > ; >="),
}

FORMS = {
    "int": _lines("""
        ({int} + {int}) ; ({int} - {int}) ; ({int} * {small}) ; ({int} % nullif({int}, 0))
        (- {int}) ; abs({int}) ; {num}::int ; {bool}::int ; length({text}) ; ({date} - {date})
        strpos({text}, {text}) ; extract({field} from {date})::int ; cardinality({list})
        array_length({list}, 1) ; array_position({list}, {text}) ; ({int} & {int}) ; ascii({text})
        width_bucket({num}, 0, 1000, 7) ; regexp_count({text}, {regex}) ; {int}::text::int
        div({int}, nullif({int}, 0))::int ; extract(hour from {instant})::int
    """),
    "num": _lines("""
        ({num} + {num}) ; ({num} - {int}) ; ({num} * {num}) ; ({int} * {num}) ; (- {num})
        ({num} % nullif({num}, 0)) ; round({num}, {small}) ; trunc({num}, {small}) ; floor({num})
        ceil({num}) ; abs({num}) ; sign({num}) ; round({ratio}, 2) ; floor({ratio}) ; round({num})
        {num}::numeric(30,1) ; {int}::numeric ; {num}::text::numeric ; div({num}, nullif({num}, 0))
        extract(epoch from {span}) ; extract(epoch from {instant}) ; extract(second from {stamp})
        extract({field} from {instant}) ; extract(day from {span}) ; extract(hour from {span})
        round(power({num}, 2), 3) ; round(sqrt(abs({num})), 4) ; round({int}::numeric, 2)
        round({num}::float8::numeric, 1) ; trim_scale({num})
    """),
    "ratio": _lines("""
        ({num} / nullif({num}, 0)) ; ({int}«‖::numeric» / nullif({int}, 0) * 1.0) ; ({num} / 100)
        ({ratio} * 100) ; ({ratio} + {num}) ; ({ratio} - {ratio}) ; ({num} / 3) ; ({int} / 7.0)
    """),
    "float": _lines("""
        {num}::float8 ; ({float} * {int}) ; ({float} + {num}) ; ({float} / nullif({float}, 0))
        sqrt(abs({float})) ; abs({float}) ; floor({float}) ; power({small}, 2) ; {int}::float8
    """),
    "text": _lines("""
        ({text} || {text}) ; upper({text}) ; lower({text}) ; initcap({text}) ; trim({text})
        left({text}, {small}) ; right({text}, {small}) ; substr({text}, {small}, {count})
        lpad({text}, 7, {text}) ; rpad({text}, {small}) ; replace({text}, {text}, {text})
        reverse({text}) ; split_part({text}, ' ', {count}) ; btrim({text}, {text}) ; md5({text})
        concat({text}, {num}, {bool}) ; concat_ws('-', {text}, {date}, {int}) ; {int}::text
        {num}::text ; {date}::text ; {stamp}::text ; {instant}::text ; {span}::text ; {bool}::text
        {float}::text ; {time}::text ; {list}::text ; {json}::text ; {text}::varchar({count})
        to_char({stamp}, {picture}) ; to_char({instant}, {picture}) ; to_char({date}, {picture})
        to_char({num}, {mask}) ; to_char({int}, {mask}) ; to_char({span}, 'DD HH24:MI:SS')
        regexp_replace({text}, {regex}, '<\\1\\&$1>', 'g') ; regexp_replace({text}, {regex}, '')
        substring({text} from {regex}) ; array_to_string({list}, ',') ; ({list})[{small}]
        ({json} ->> 'colour') ; ({json} #>> '{{box,h}}') ; jsonb_typeof({json}) ; ('x' || {num})
        translate({text}, 'aé', 'X') ; format('%s:%L', {int}, {text}) ; repeat({text}, {small})
    """),
    "bool": _lines("""
        ({bool} and {bool}) ; ({bool} or {bool}) ; (not {bool}) ; ({bool} is not true)
        ({int} {op} {int}) ; ({num} {op} {num}) ; ({int} {op} {num}) ; ({text} = {text})
        ({text}«‖::text collate "C"» {op} {text}) ; ({date} {op} {date}) ; ({date} {op} {stamp})
        ({stamp} {op} {instant}) ; ({instant} {op} {date}) ; ({span} {op} {span})
        ({float} {op} {num}) ; ({json} {op} {json}) ; ({time} {op} {time}) ; ({int} is null)
        ({text} is not null) ; ({int} is distinct from {int}) ; ({int} in (1, 2, {int}))
        ({int} not in (1, 3, 5, 7, {int})) ; ({text} in ('paid', 'open', {text}))
        ({num} between {num} and {int}) ; ({date} not between '2024-03-01' and {date})
        ({stamp} {op} '2024-03-10') ; ({instant} {op} '2024-11-03 01:30') ; ({text} like {like})
        ({text} not ilike {like}) ; ({text} ~ {regex}) ; ({text} !~* {regex}) ; ({json} ? 'tags')
        ({text} = any({list})) ; ({text} <> all({list})) ; (({int}, {date}) {op} ({int}, {date}))
        ({list} && {list}) ; ({json} @> {json}) ; ({bool} = {bool}) ; ({ratio} > 1.2345)
        (({date}, {date}) overlaps ({date}, {date})) ; ({num} {op} '2.5')
    """),
    "date": _lines("""
        ({date} + {small}) ; ({date} - {int} % 400) ; {stamp}::date ; {instant}::date
        ({date} + interval {days})«‖::date» ; ({date} - interval {days})«‖::date»
        date_trunc({unit}, {date})::date ; to_date(to_char({date}, 'DD Mon YYYY'), 'DD Mon YYYY')
        make_date(2024, {count}, 28) ; {instant}::text::date
    """),
    "stamp": _lines("""
        ({stamp} + {span}) ; ({stamp} - {span}) ; date_trunc({unit}, {stamp}) ; ({date} + {time})
        ({instant} at time zone {zone}) ; {instant}::timestamp ; {date}::timestamp
        {stamp}::timestamp(0) ; date_bin('5 hours', {stamp}, timestamp '2020-01-01 00:10')
    """),
    "instant": _lines("""
        ({instant} + {span}) ; ({instant} - {span}) ; date_trunc({unit}, {instant})
        ({stamp} at time zone {zone}) ; {stamp}::timestamptz ; date_trunc({unit}, {date})
        date_trunc('day', {instant}, {zone}) ; to_timestamp(extract(epoch from {instant}))
        {stamp}::text::timestamptz
    """),
    "span": _lines("""
        ({stamp} - {stamp}) ; ({instant} - {instant}) ; age({stamp}, {stamp}) ; (- {span})
        age({date}, {date}) ; ({span} + {span}) ; ({span} * 1.5) ; ({small} * {span})
        ({span} / 7) ; justify_hours({span}) ; justify_interval({span}) ; ({time} - {time})
        make_interval(days => {int} % 99, mins => {count}) ; {span}::text::interval
        date_trunc('hour', {span}) ; ({int} % 50 || ' days')::interval ; justify_days({span})
    """),
    "time": _lines("{stamp}::time ; {instant}::time ; ({time} + {span})"),
    "json": _lines("""
        ({json} -> 'box') ; ({json} -> 'watts') ; ({json} -> 'tags') ; ({json} -> {small})
        to_jsonb({num}) ; to_jsonb({text}::text) ; to_jsonb({instant}) ; ({json} || {json})
        jsonb_build_object('k', {int}, 'day', {date}) ; jsonb_build_array({list}, {bool})
    """),
    "list": _lines("""
        string_to_array({text}, ' ') ; regexp_split_to_array({text}, {regex}) ; ({list} || {list})
        array[{text}, {text}] ; array_append({list}, {text}) ; array_remove({list}, {text})
        regexp_match({text}, {regex}) ; ({list})[{small}:2]
    """),
}

# `{same}` has the type that is wanted.
CHOICES = _lines("""
    coalesce({same}, {same}) ; nullif({same}, {same}) ; (case when {bool} then {same} end)
    (case when {bool} then {same} else {same} end)
    (case {int} when 1 then {same} when {int} then {same} else {same} end)
""")
EXTREMES = _lines("greatest({same}, {same}) ; least({same}, {same}, {same})")

# `{order}` is a list of keys that leaves no ties.
AGGREGATES = {
    "int": _lines("""
        count(*) ; count({text}) ; count(distinct {int}) ; count(distinct {span}) ; sum({int})
        min({int}) ; count(*) filter (where {bool}) ; sum(distinct {int}) ; max({int})
        mode() within group (order by {int}) ; count(distinct ({int}, {bool}))
    """),
    "num": _lines("""
        sum({num}) ; max({num}) ; sum({num}) filter (where {bool}) ; round(avg({int}), 2)
        round(avg({num}), 2) ; round(variance({int}), 3) ; round(stddev_pop({num}), 3)
        percentile_disc(0.3) within group (order by {num} desc)
    """),
    "ratio": _lines("avg({num}) ; avg({int}) ; sum({ratio}) ; avg(distinct {int})"),
    "text": _lines("""
        «‖(»min({text}«‖::text collate "C"»)«‖ collate "default")»
        string_agg({text}, ', ' order by {order}) ; string_agg(distinct {text}::text, '|')
        mode() within group (order by {text}::text) ; ('n' || sum({num}))
    """),
    "bool": _lines("bool_and({bool}) ; bool_or({bool})"),
    "date": _lines("min({date}) ; max({date}) filter (where {bool})"),
    "instant": _lines("max({instant})"),
    "span": _lines("sum({span}) ; avg({span}) ; (max({stamp}) - min({stamp}))"),
    "list": _lines("array_agg({text}::text order by {order})"),
    "json": _lines("jsonb_agg({int} order by {order})"),
}
# Floats may differ in their last digit, so nothing is computed from these.
LAST_AGGREGATES = _lines("""
    percentile_cont(0.5) within group (order by {int}) ; stddev({int}) ; max({float})
    percentile_cont(0.9) within group (order by round({num}, 1) % 1000 desc) ; min({span})
""")

WINDOWS = _lines("""
    row_number() over ({partition} order by {order}) ; ntile(3) over ({partition} order by {order})
    rank() over ({partition} order by {key}) ; dense_rank() over (order by {key}, {key})
    percent_rank() over (order by {key}) ; cume_dist() over ({partition} order by {key})
    lag({value}) over ({partition} order by {order}) ; lag({int}, 1, {num}) over (order by {order})
    lead({text}::text, {count}, 'none') over ({partition} order by {order})
    first_value({value}) over ({partition} order by {order} {frame})
    last_value({value}) over ({partition} order by {order} {frame})
    nth_value({value}, 2) over (order by {order} {frame}) ; sum({num}) over ({partition})
    sum({int}) over ({partition} order by {key}) ; count(*) over (order by {key} {peers})
    sum({num}) over ({partition} order by {order} {frame})
    avg({num}) over (order by {order} {frame})
    min({num}) over (order by {order} {frame})
    max({date}) over ({partition} order by {order} {frame})
    count({text}) filter (where {bool}) over (order by {order} {frame})
    sum({span}) over ({partition})
    string_agg({text}, '') over (order by {order} {frame})
    bool_or({bool}) over (order by {order} {frame})
    count(*) over (order by {int} range between 2 preceding and 1 following)
    sum({int}) over (order by {num} desc range between 2.5 preceding and current row)
    count(*) over (order by {date} range between interval '1 month' preceding and current row)
    count(*) over (order by {stamp} range between current row and interval '36 hours' following)
""")
LITERALS["frame"] = _lines("""
    rows unbounded preceding ; rows between 2 preceding and current row
    rows between 1 preceding and 1 following ; rows between current row and unbounded following
    rows between 3 preceding and 1 preceding ; rows between 1 following and 2 following
    rows between unbounded preceding and unbounded following
""")
LITERALS["peers"] = _lines("""
    groups between 1 preceding and current row ; range between current row and unbounded following
    range between current row and current row
""")


def holes(form: str) -> list[tuple[str, str | None]]:
    """Each stretch of text, and the name of the hole after it."""
    return [(text, name) for text, name, _, _ in Formatter().parse(form)]
