const url = new URL("../b c?x=é&y=1#h", "https://user:pw@EXAMPLE.com:8443/p/q/");
console.log(JSON.stringify([url, url.origin, url.host, url.port, url.pathname, url.search, url.hash, url.username]));
url.searchParams.append("q", "a b&c~*");
url.searchParams.set("x", "\ud800");
url.searchParams.delete("y");
console.log(url.href);
url.search = "?z=1&z=2";
url.port = "443";
url.hash = "";
url.pathname = "/ü";
url.port = "nonsense";
console.log(`${url}`, url.searchParams.getAll("z").join());
url.searchParams.delete("z");
console.log(url.href, new URL("https://bücher.example").hostname, new URL("mailto:a@b.example").origin);
console.log(URL.canParse("/a"), URL.canParse("/a", "https://a.example"), new URL("http://[::1]:80/").host);
try {
  new URL("no scheme");
} catch (error) {
  console.log(error.name, error.message, error.code);
}

const params = new URLSearchParams("?b=2&a=1+1&b=%E2%82%AC&empty&=x&bad=%zz");
params.sort();
console.log(JSON.stringify([...params]), params.size, params.get("none"), params.has("b", "2"), params.has("b", "3"));
console.log(
  `${new URLSearchParams({ list: [1, 2], nothing: undefined })} ${new URLSearchParams(new Map([["k", "(v)"]]))}`,
);
console.log(JSON.stringify(Object.fromEntries(new URLSearchParams(params))), [...params.keys()].join());
