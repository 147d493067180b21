//! Which images reach the model.

use base64::{Engine, engine::general_purpose::STANDARD};
use ptc_host::{
    Call, CancellationToken, Image, Mode, Options, Registry, Runtime, Session, Tool, ToolCall, ToolSpec,
    provider::{Adapter, Api},
};
use serde_json::{Value, json};

/// The outline of a PNG file of this width, with `padding` bytes in place of pixels.
pub(crate) fn png(width: u32, padding: usize) -> Image {
    let header = [&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..], &width.to_be_bytes(), &1_u32.to_be_bytes()].concat();
    Image::new("image/png", [&header, &vec![0; padding][..], b"IEND"].concat())
}

/// A session whose tool `show({ n })` attaches `images[n]`.
fn showing(images: Vec<Image>, mode: Mode) -> Session {
    let show = move |arguments: Value, call: Call| {
        call.attach(images[arguments["n"].as_u64().unwrap() as usize].clone());
        async { Ok("shown") }
    };
    let tools = Registry::new();
    tools.add(Tool::json(ToolSpec::new("show", "", json!({ "type": "object" })), show)).unwrap();
    tools.set_mode(mode);
    Runtime::builder().tools(tools).build().unwrap().session()
}

fn show_all(count: usize) -> String {
    format!("for (let n = 0; n < {count}; n++) await tools.show({{ n }})")
}

#[tokio::test]
async fn a_step_shows_the_newest_images_and_a_later_one_can_load_the_others() {
    let images: Vec<_> = (1..=30).map(|width| png(width, 0)).collect();
    let session = showing(images.clone(), Mode::Ptc);
    let step = session.run(show_all(30)).await;
    assert_eq!(step.attachments, images[22..]);
    assert!(step.output.contains(r#"Images 1-22 of 30 not shown"#), "{}", step.output);
    assert!(step.output.contains(r#"image(load("$image1"))"#), "{}", step.output);

    let step = session.run(format!(r#"image(load("$image5")); {}"#, show_all(9))).await;
    assert_eq!(step.attachments, [&images[4..5], &images[2..9]].concat());

    let alone = session.run_with(show_all(9), Options::new().one_shot()).await;
    assert!(alone.output.contains(".raw()") && !alone.output.contains("load("), "{}", alone.output);
}

#[tokio::test]
async fn large_images_neither_overfill_the_reply_nor_fail_the_run() {
    let step = showing(vec![png(1, 1_000_000); 30], Mode::Ptc).run(show_all(30)).await;
    assert_eq!((step.ok, step.attachments.len()), (true, 3));
    assert!(step.output.contains("Images 6-27 of 30") && step.output.contains("Images 1-5 of 30"), "{}", step.output);
}

#[tokio::test]
async fn what_a_provider_would_refuse_is_corrected_or_left_out() {
    let sound = png(8000, 1);
    let whole = STANDARD.decode(&sound.data).unwrap();
    let wrapped = format!("{}\r\n{}", &sound.data[..8], sound.data[8..].trim_end_matches('='));
    let images = vec![
        Image::new("image/png", ""),
        Image::new("image/png", "<html>Not found</html>"),
        Image::new("image/png", &whole[..whole.len() - 4]),
        Image { mime_type: "image/png".into(), data: "not base64!".into() },
        png(0, 0),
        png(8001, 0),
        png(1, 4 << 20),
        Image { mime_type: "image/jpeg".into(), data: wrapped },
    ];
    let step = showing(images, Mode::Ptc).run(show_all(8)).await;
    assert_eq!(step.attachments, [sound]);
    for note in
        ["Images 1-5 of 8 not shown: empty", "Image 6 of 8 not shown: over 8000", "7 of 8 not shown: over 5 MiB"]
    {
        assert!(step.output.contains(note), "{}", step.output);
    }
}

#[tokio::test]
async fn the_native_calls_of_one_batch_share_the_room() {
    let images = [vec![Image::new("image/png", "")], vec![png(1, 0); 9]].concat();
    let calls = (0..10).map(|n| ToolCall::new(n.to_string(), "show", json!({ "n": n })));
    let results = showing(images, Mode::Native).execute(calls, CancellationToken::new()).await;
    assert_eq!(results.iter().map(|result| result.images.len()).collect::<Vec<_>>(), [0, 1, 1, 1, 1, 1, 1, 1, 1, 0]);
    assert!(results[0].text().starts_with("shown\n[Image 1 of 1 not shown: empty"));
    assert_eq!(results[1].text(), "shown");
    assert!(results[9].text().ends_with("Ask for fewer at once.]"));
}

/// The positions of the `images` that a request still has, after a conversation that showed them one by one.
async fn still_sent(api: Api, images: Vec<Image>) -> Vec<usize> {
    let session = showing(images.clone(), Mode::Native);
    let (adapter, mut history) = (Adapter::new(api, session.model_input()), Vec::new());
    for n in 0..images.len() {
        let call = ToolCall::new("id", "show", json!({ "n": n }));
        history.extend(adapter.results(&session.execute([call], CancellationToken::new()).await));
    }
    let request = adapter.request("model", &history).to_string();
    (0..images.len()).filter(|&n| request.contains(&images[n].data)).collect()
}

#[tokio::test]
async fn a_request_drops_the_old_images_that_its_api_would_refuse() {
    let small = |count| (1..=count).map(|width| png(width, 0)).collect::<Vec<_>>();
    for (api, most) in [(Api::Anthropic, 100), (Api::Chat, 500), (Api::Responses, 500)] {
        assert_eq!(still_sent(api, small(most as u32 + 2)).await, Vec::from_iter(2..most + 2), "for {api}");
    }
    let with_large =
        |before, after| [&small(30)[..before], &[png(2001, 0)], &small(30)[before..before + after]].concat();
    assert_eq!(still_sent(Api::Anthropic, with_large(0, 19)).await, Vec::from_iter(0..20));
    assert_eq!(still_sent(Api::Anthropic, with_large(25, 0)).await, Vec::from_iter(6..26));
    assert_eq!(still_sent(Api::Anthropic, with_large(1, 25)).await, Vec::from_iter([0].into_iter().chain(2..27)));
}
