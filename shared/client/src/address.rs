use url::{Host, Url};

/// Also takes an address as a browser shows it: with no scheme, or with the console's `#/…`.
pub fn server_address(text: &str) -> Result<Url, &'static str> {
    const HELP: &str = "write the server's address, such as http://127.0.0.1:8080 or https://reports.example.com";
    let (text, has_scheme) = (text.trim(), text.contains("://"));
    let mut url =
        Url::parse(&if has_scheme { text.to_owned() } else { format!("https://{text}") }).map_err(|_| HELP)?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(HELP);
    }
    // A token must not cross a network in the clear unless the user says so.
    if !has_scheme && url.host().is_some_and(|host| is_loopback(&host)) {
        url = Url::parse(&format!("http://{text}")).map_err(|_| HELP)?;
    }
    url.set_query(None);
    url.set_fragment(None);
    Ok(url)
}

pub fn is_loopback(host: &Host<&str>) -> bool {
    match host {
        Host::Domain(name) => *name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    }
}
