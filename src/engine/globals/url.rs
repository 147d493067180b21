//! The parsing behind `URL` and `URLSearchParams`.

use rquickjs::{Array, Ctx, Function, Object, Result};
use url::{Url, form_urlencoded, quirks};

use crate::engine::utf8::Text;

pub(super) fn define(native: &Object<'_>) -> Result<()> {
    let ctx = native.ctx();
    native.set("parseUrl", Function::new(ctx.clone(), parse)?)?;
    native.set("changeUrl", Function::new(ctx.clone(), change)?)?;
    native.set("parseQuery", Function::new(ctx.clone(), parse_query)?)
}

fn parse<'js>(ctx: Ctx<'js>, input: Text<'js>, base: Option<Text<'js>>) -> Result<Option<Object<'js>>> {
    let url = match base {
        Some(base) => Url::parse(&base.utf8()).and_then(|base| base.join(&input.utf8())),
        None => Url::parse(&input.utf8()),
    };
    url.ok().map(|url| components(ctx, &url)).transpose()
}

fn change<'js>(ctx: Ctx<'js>, href: Text<'js>, component: String, value: Text<'js>) -> Result<Option<Object<'js>>> {
    let Ok(mut url) = Url::parse(&href.utf8()) else { return Ok(None) };
    let value = &*value.utf8();
    // The URL standard says that a setter ignores an invalid value.
    match component.as_str() {
        "protocol" => _ = quirks::set_protocol(&mut url, value),
        "username" => _ = quirks::set_username(&mut url, value),
        "password" => _ = quirks::set_password(&mut url, value),
        "host" => _ = quirks::set_host(&mut url, value),
        "hostname" => _ = quirks::set_hostname(&mut url, value),
        "port" => _ = quirks::set_port(&mut url, value),
        "pathname" => quirks::set_pathname(&mut url, value),
        "search" => quirks::set_search(&mut url, value),
        "hash" => quirks::set_hash(&mut url, value),
        _ => return Ok(None),
    }
    components(ctx, &url).map(Some)
}

fn components<'js>(ctx: Ctx<'js>, url: &Url) -> Result<Object<'js>> {
    let object = Object::new(ctx)?;
    for (name, value) in [
        ("href", quirks::href(url)),
        ("origin", &quirks::origin(url)),
        ("protocol", quirks::protocol(url)),
        ("username", quirks::username(url)),
        ("password", quirks::password(url)),
        ("host", quirks::host(url)),
        ("hostname", quirks::hostname(url)),
        ("port", quirks::port(url)),
        ("pathname", quirks::pathname(url)),
        ("search", quirks::search(url)),
        ("hash", quirks::hash(url)),
    ] {
        object.set(name, value)?;
    }
    Ok(object)
}

fn parse_query<'js>(ctx: Ctx<'js>, query: Text<'js>) -> Result<Array<'js>> {
    let pairs = Array::new(ctx)?;
    for (index, (name, value)) in form_urlencoded::parse(query.utf8().as_bytes()).enumerate() {
        pairs.set(index, vec![&*name, &*value])?;
    }
    Ok(pairs)
}
