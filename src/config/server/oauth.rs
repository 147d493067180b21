//! A server's settings for OAuth, as the common MCP clients write them.

use crate::{
    config::{error::ConfigError, field::Field, variables::Variables},
    sources::mcp::OAuthOptions,
    text::fold,
};

const KEYS: [&str; 8] =
    ["clientId", "clientSecret", "scopes", "callbackPort", "redirectUri", "issuer", "grantType", "enabled"];

/// Reads the settings in the server's `entry`. `None` if they turn OAuth off.
pub(super) fn read(
    entry: &Field,
    variables: &mut Variables<'_>,
    warnings: &mut Vec<String>,
) -> Result<Option<OAuthOptions>, ConfigError> {
    let mut options = OAuthOptions::default();
    // Codex has the scopes beside the URL.
    if let Some(field) = entry.get(&["scopes"]) {
        options.scopes = scopes(&field, variables)?;
    }
    // Cursor's key is `auth`, which other programs use for other things.
    let cursor = entry.get(&["auth"]).filter(|auth| auth.get(&["CLIENT_ID"]).is_some());
    let Some(settings) = entry.get(&["oauth"]).or(cursor) else { return Ok(Some(options)) };
    if settings.text().is_ok() {
        return Ok(settings.flag()?.then_some(options));
    }
    for (key, field) in settings.settings()? {
        let mut text = || variables.text(&field).map(|text| Some(text.trim().to_owned()).filter(|it| !it.is_empty()));
        match fold(key).as_str() {
            "enabled" if !field.flag()? => return Ok(None),
            "enabled" => {}
            "clientid" => options.client_id = text()?,
            "clientsecret" => options.client_secret = text()?,
            "issuer" => options.issuer = text()?,
            "redirecturi" => {
                options.redirect_uri = text()?;
                if let Some(Err(error)) = options.redirect_uri.as_deref().map(url::Url::parse) {
                    return Err(field.error(format!("not a URL: {error}")));
                }
            }
            "callbackport" => {
                let port = u16::try_from(field.positive(Field::count)?).map_err(|_| field.error("not a port"))?;
                options.redirect_uri.get_or_insert(format!("http://localhost:{port}/callback"));
            }
            "scopes" | "scope" => options.scopes = scopes(&field, variables)?,
            "granttype" => {
                options.client_credentials = match fold(field.text()?.trim()).as_str() {
                    "clientcredentials" => true,
                    "authorizationcode" => false,
                    _ => return Err(field.error("expected authorization_code or client_credentials")),
                };
            }
            _ => {
                field.refuse_misspelling(key, &KEYS)?;
                warnings.push(field.error("ignored; ptc has no such setting").to_string());
            }
        }
    }
    let lacks_credentials = options.client_id.is_none() || options.client_secret.is_none();
    if options.client_credentials && lacks_credentials {
        variables.missing.get_or_insert(settings.error("client_credentials needs clientId and clientSecret"));
    }
    Ok(Some(options))
}

/// Scopes are a list, or one string with spaces between them.
fn scopes(field: &Field, variables: &mut Variables<'_>) -> Result<Vec<String>, ConfigError> {
    let texts: Vec<String> = field.one_or_more()?.iter().map(|it| variables.text(it)).collect::<Result<_, _>>()?;
    Ok(texts.iter().flat_map(|text| text.split_whitespace()).map(str::to_owned).collect())
}
