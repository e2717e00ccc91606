//! Seeded random input for the parsers of the HTTP layer.

use fastrand::Rng;
use kube::CustomResourceExt;
use serde_json::{Value, json};
use strategy_core::fake::FakeCluster;
use strategy_examples::database::Database;
use strategy_tests::scenario;

use crate::support::{DATABASES, create, database, get_with};

/// Up to `most` of the words, joined.
fn some(rng: &mut Rng, words: &str, most: usize, separator: &str) -> String {
    let words: Vec<_> = words.split(' ').collect();
    (0..rng.usize(..=most)).map(|_| words[rng.usize(..words.len())]).collect::<Vec<_>>().join(separator)
}

fn one(rng: &mut Rng, words: &str) -> String {
    rng.choice(words.split(' ').collect::<Vec<_>>()).unwrap().to_owned()
}

#[tokio::test(start_paused = true)]
async fn no_path_query_or_header_is_a_server_error() {
    const ROOTS: &str = "/ /api/v1/ /apis/ /openapi/v3/ /apis/example.com/v1/ /apis/example.com/v1/watch/ \
        /apis/example.com/v1/namespaces/default/databases/ /apis/example.com/v1/namespaces/default/databases/a/";
    const SEGMENTS: &str = "a a status scale namespaces default databases watch v1 . .. %2F %25 %FF %00 ";
    const KEYS: &str = "watch limit continue timeoutSeconds labelSelector fieldSelector includeObject dryRun force \
        fieldManager fieldValidation gracePeriodSeconds propagationPolicy sendInitialEvents resourceVersionMatch";
    const VALUES: &str = "true 0 1 -1 9223372036854775807 9223372036854775808 All Object a%3Db %FF %0A ";
    const ACCEPT: &str = "application/json application/yaml */* ;as=Table ;as=PartialObjectMetadata ;g=meta.k8s.io \
        ;v=v1 ;as=Table;g=meta.k8s.io;v=v1 ;q=NaN ;q=0.5 ;q= , ; =";
    let client = FakeCluster::builder().strategy::<Database>().controllers(false).build().client();
    create(&client, DATABASES, database("a")).await;
    let (rng, mut codes) = (&mut Rng::with_seed(1), std::collections::BTreeSet::new());
    for _ in 0..2000 {
        let query: Vec<_> = (0..rng.usize(..3)).map(|_| format!("{}={}", one(rng, KEYS), one(rng, VALUES))).collect();
        let method = one(rng, "GET GET GET HEAD POST PUT PATCH DELETE OPTIONS");
        let request = format!("{method} {}{}?{}", one(rng, ROOTS), some(rng, SEGMENTS, 2, "/"), query.join("&"));
        let headers = json!({"Accept": some(rng, ACCEPT, 3, "")});
        let (syntax, body) =
            (one(rng, "json yaml merge jsonpatch apply"), rng.bool().then(|| database("a").to_string()));
        let reply = scenario::send(&client, &request, &syntax, body, headers.as_object().unwrap()).await.unwrap();
        assert!(reply.code < 500, "{request} as {syntax} with {headers}: {}", reply.body);
        codes.insert(reply.code);
    }
    assert!([200, 400, 404, 405, 406, 415, 422].iter().all(|code| codes.contains(code)), "{codes:?}");
}

#[tokio::test]
async fn any_printer_column_gives_a_cell() {
    const PIECES: &str = r#".spec .size .metadata .managedFields . .* [ ] [0] [-1] [-9223372036854775808] [*] [: \ é ' "
        [?(@ )] == != .manager "replay" [?(@.manager=="replay")]"#;
    let rng = &mut Rng::with_seed(2);
    let known = [r#".metadata.managedFields[?(@.manager=="replay")].operation"#, ".metadata.managedFields[-1].manager"];
    let random = (0..2000).map(|_| format!(".{}", some(rng, PIECES, 6, "").trim_start_matches('.')));
    let paths = known.map(String::from).into_iter().chain(random);
    let columns: Vec<_> = paths.map(|path| json!({"name": "c", "type": "string", "jsonPath": path})).collect();
    let mut crd = json!(Database::crd());
    crd["spec"]["versions"][0]["additionalPrinterColumns"] = columns.into();
    let client = FakeCluster::builder().yaml(&crd.to_string()).build().client();
    create(&client, DATABASES, database("a")).await;

    let table = get_with(&client, DATABASES, json!({"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"})).await;
    let cells: &Vec<Value> = table.body["rows"][0]["cells"].as_array().unwrap();
    assert_eq!((cells.len(), &cells[..3]), (2003, &[json!("a"), json!("Update"), json!("replay")][..]));
}
