//! Headless Chromium, driven through its DevTools pipe.

use lastgasp_tests::{Running, Sandbox, TestCommand, Value, wait_until};
use serde_json::json;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

pub struct Browser {
    _chromium: Running,
    pipe: BufReader<UnixStream>,
    session: Option<Value>,
    last_id: u64,
    /// What it told unasked: requests, dialogs, errors.
    pub events: Vec<Value>,
}

impl Browser {
    pub fn start(sandbox: &Sandbox) -> Self {
        let (ours, theirs) = UnixStream::pair().unwrap();
        ours.set_read_timeout(Some(lastgasp_tests::TIMEOUT)).unwrap();
        // Chromium reads commands from descriptor 3 and answers on 4. It can resolve no outside name.
        let script = "exec chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage --no-proxy-server \
                      --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \
                      --user-data-dir=profile --remote-debugging-pipe 3<&0 4>&0 </dev/null >chromium.log 2>&1";
        let mut command = sandbox.command("sh");
        command.args(["-c", script]).env("TMPDIR", sandbox.path()).stdin(OwnedFd::from(theirs));
        let (_chromium, pipe) = (command.start_uncaptured(), BufReader::new(ours));
        let mut browser = Self { _chromium, pipe, session: None, last_id: 0, events: Vec::new() };
        browser.call(
            "Browser.grantPermissions",
            json!({"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]}),
        );
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let mut attached = browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}));
        browser.session = Some(attached["sessionId"].take());
        for method in ["Page.enable", "Runtime.enable", "Log.enable", "Network.enable", "Page.bringToFront"] {
            browser.call(method, json!({}));
        }
        browser
    }

    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        let mut reply = self.try_call(method, parameters);
        assert!(reply["error"].is_null(), "{method}: {reply}");
        reply["result"].take()
    }

    fn try_call(&mut self, method: &str, parameters: Value) -> Value {
        self.last_id += 1;
        let mut command = json!({"id": self.last_id, "method": method, "params": parameters});
        self.session.iter().for_each(|session| command["sessionId"] = session.clone());
        self.pipe.get_mut().write_all(format!("{command}\0").as_bytes()).unwrap();
        loop {
            let mut bytes = Vec::new();
            self.pipe.read_until(0, &mut bytes).unwrap();
            let message: Value = serde_json::from_slice(bytes.strip_suffix(b"\0").expect("Chromium ended")).unwrap();
            if message["id"] == self.last_id {
                return message;
            }
            self.events.push(message);
        }
    }

    /// Null while the page is changing.
    pub fn evaluate(&mut self, expression: &str) -> Value {
        let parameters = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        self.try_call("Runtime.evaluate", parameters)["result"]["result"]["value"].take()
    }

    pub fn wait_for(&mut self, condition: &str) {
        let expression = format!("document.readyState == 'complete' && {condition}");
        wait_until(condition, || (self.evaluate(&expression) == true).then_some(()));
    }

    pub fn open(&mut self, url: &str) {
        self.call("Page.navigate", json!({"url": url}));
        self.wait_for(&format!("location.href == {}", json!(url)));
    }

    /// The text that a reader sees.
    pub fn text(&mut self) -> String {
        self.evaluate("document.body.innerText").as_str().unwrap().to_owned()
    }

    /// Presses each key; a carriage return is Enter.
    pub fn press(&mut self, keys: &str) {
        for text in keys.chars() {
            let (key, code) = if text == '\r' { ("Enter".into(), 13) } else { (text.to_string(), 0) };
            for kind in ["keyDown", "keyUp"] {
                let event = json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code});
                self.call("Input.dispatchKeyEvent", event);
            }
        }
    }
}
