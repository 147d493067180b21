//! A server's settings for OAuth.

use ptc_host::mcp::{Login, OAuthOptions};

use super::{load, yaml};

fn options(keys: &str) -> Option<OAuthOptions> {
    yaml(&format!("servers: {{ a: {{ url: 'https://localhost/mcp', {keys} }} }}")).unwrap().servers.remove(0).oauth
}

#[test]
fn each_client_s_spelling_is_read() {
    let mut expected = OAuthOptions::default();
    (expected.client_id, expected.client_secret) = (Some("007".into()), Some("s3cret-${HOME}".into()));
    expected.scopes = vec!["read".into(), "write".into()];
    for keys in [
        "oauth: { clientId: 007, clientSecret: '${TOKEN}', scopes: [read, write], enabled: true }",
        "oauth: { client_id: 007, client_secret: '${TOKEN}', scope: read  write }",
        "auth: { CLIENT_ID: 007, CLIENT_SECRET: '${env:TOKEN}', scopes: [read write] }",
        "scopes: [read, write], oauth: { clientId: 007, clientSecret: '${TOKEN}' }",
    ] {
        assert!(options(keys) == Some(expected.clone()), "{keys}");
    }
    assert!(!format!("{expected:?}").contains("s3cret"));
    assert_eq!(options("auth: oauth"), Some(OAuthOptions::default()));
}

#[test]
fn a_redirect_uri_wins_over_a_port() {
    let redirect = |keys| options(&format!("oauth: {{ {keys} }}")).unwrap().redirect_uri.unwrap();
    assert_eq!(redirect("callbackPort: 8080"), "http://localhost:8080/callback");
    assert_eq!(redirect("redirectUri: 'http://[::1]:1/a', callbackPort: 8080"), "http://[::1]:1/a");
    assert_eq!(redirect("callbackPort: 8080, redirectUri: 'http://[::1]:1/a'"), "http://[::1]:1/a");
}

#[test]
fn a_server_without_oauth_takes_no_login() {
    for entry in [
        "{ url: 'https://localhost', oauth: false }",
        "{ url: 'https://localhost', oauth: { enabled: false } }",
        "{ url: 'https://localhost', headers: { authorization: x }, oauth: { clientId: '${NONE}' } }",
        "{ url: 'https://user:password@localhost' }",
        "{ command: x }",
    ] {
        assert!(Login::new(&yaml(&format!("servers: {{ a: {entry} }}")).unwrap().servers[0]).is_err(), "{entry}");
    }
}

#[test]
fn a_faulty_setting_is_named() {
    let load = |keys| load(&[("a.yaml", &format!("servers:\n a:\n  url: https://localhost\n  oauth: {{ {keys} }}"))]);
    for (keys, fault) in [
        ("clentId: a", "clentId: unknown key; did you mean clientId?"),
        ("callbackPort: 70000", "callbackPort: not a port"),
        ("grantType: password", "grantType: expected authorization_code or client_credentials"),
        ("redirectUri: callback", "redirectUri: not a URL: relative URL without a base"),
    ] {
        assert_eq!(load(keys).unwrap_err(), format!("a.yaml:4: servers.a.oauth.{fault}"));
    }
    for (keys, reason) in [
        ("clientSecret: '${NONE}'", "NONE is not set"),
        ("grantType: client_credentials, clientId: a", "needs clientId and clientSecret"),
    ] {
        assert!(load(keys).unwrap().unsupported[0].reason.to_string().ends_with(reason), "{keys}");
    }
    assert!(load("tokenUrl: x").unwrap().warnings[0].ends_with("tokenUrl: ignored; ptc has no such setting"));
}
