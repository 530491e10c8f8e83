package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

const (
	greetingEval = `import { defineEval } from "wasmeval";
export default defineEval({ async test(t) { await t.send("hello"); t.messageIncludes("hello"); } });`
	registryPassword = "CANARY-password"
	// The registry's user, with the bcrypt of registryPassword.
	registryUsers = "author:$2b$04$abcdefghijklmnopqrstuuDlwEjrjuS6qq82iEFt8xl3YVCDVVwd2\n"
)

// refuses checks that a command exits with 2 and says why, and returns all that it printed.
func (d *desk) refuses(why string, args ...string) string {
	d.t.Helper()
	command := d.command(args...)
	printed, _ := command.CombinedOutput()
	if command.ProcessState.ExitCode() != 2 || !strings.Contains(string(printed), why) {
		d.t.Fatalf("wasmeval %s: want exit code 2 and %q, got %v:\n%s", strings.Join(args, " "), why, command.ProcessState, printed)
	}
	return string(printed)
}

func (d *desk) contents(name string) []byte {
	d.t.Helper()
	data, err := os.ReadFile(filepath.Join(d.dir, name))
	if err != nil {
		d.t.Fatal(err)
	}
	return data
}

// newAuthor has unsigned.wasm, and signed.wasm with its keys.
func newAuthor(t *testing.T) (author *desk, key string) {
	author = newDesk(t, "DOCKER_CONFIG="+t.TempDir())
	author.write("project/greeting.eval.ts", greetingEval)
	author.run(0, "build", "project", "-o", "unsigned.wasm")
	key = strings.TrimSpace(author.run(0, "keygen"))
	author.run(0, "sign", "unsigned.wasm", "-o", "signed.wasm")
	return author, key
}

func TestKeysAndSignatures(t *testing.T) {
	t.Parallel()
	d, key := newAuthor(t)
	private := d.contents("wasmeval.key")
	if info, _ := os.Stat(filepath.Join(d.dir, "wasmeval.key")); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the private key has the mode %v", info.Mode())
	}
	d.refuses("never overwritten", "keygen")
	d.write("taken.pub", "mine")
	d.refuses("never overwritten", "keygen", "-o", "taken.key")
	if !bytes.Equal(private, d.contents("wasmeval.key")) || string(d.contents("taken.pub")) != "mine" {
		t.Error("a key was overwritten")
	}

	if said := d.run(0, "verify", "signed.wasm"); !strings.Contains(said, key) || strings.Contains(said, "you trust") {
		t.Errorf("without a key, verify said %s", said)
	}
	d.run(0, "verify", "signed.wasm", "--key", "wasmeval.pub")
	d.refuses("not signed", "verify", "unsigned.wasm")
	d.run(0, "keygen", "-o", "project/notes.txt")
	d.refuses("not a trusted key", "verify", "signed.wasm", "--key", "project/notes.txt.pub")
	d.refuses("not an unencrypted Ed25519 private key", "sign", "unsigned.wasm", "--key", "wasmeval.pub")
	d.refuses("not a built pack", "sign", "project")

	d.write("project/pack.yaml", "assets: ['notes*']")
	command := d.command("inspect", "project", "--json")
	if label, _ := command.Output(); bytes.Contains(label, []byte(`"notes.txt"`)) {
		t.Error("a private key was packed")
	}

	signed := d.contents("signed.wasm")
	for _, at := range []int{9, len(signed) / 2, len(signed) - 200, len(signed) - 110, len(signed) - 80, len(signed) - 1} {
		changed := bytes.Clone(signed)
		changed[at] ^= 1
		d.write("changed.wasm", string(changed))
		d.refuses("changed.wasm: the pack", "run", "changed.wasm", "--agent", "echo")
	}

	d.env = append(d.env, "WASMEVAL_SIGNING_KEY="+string(d.contents("project/notes.txt")))
	d.run(0, "sign", "signed.wasm")
	d.run(0, "verify", "signed.wasm", "--key", "project/notes.txt.pub")
}

func TestUnsignedCodeNeverRunsWhenKeysAreRequired(t *testing.T) {
	t.Parallel()
	d, key := newAuthor(t)
	d.run(0, "run", "signed.wasm", "--agent", "echo", "--out", "run")
	unsigned, err := pack.Open(d.contents("unsigned.wasm"))
	if err != nil {
		t.Fatal(err)
	}
	d.write("bare.wasm", string(unsigned.Module))
	d.write("keys.yaml", "keys: ["+key+"]")
	// Any code that is run is compiled into the cache first.
	cache := t.TempDir()
	d.env = append(d.env, "WASMEVAL_CACHE="+cache)
	for _, source := range []string{"unsigned.wasm", "bare.wasm", "project"} {
		d.refuses("not signed", "run", source, "--agent", "echo", "--key", key)
		d.refuses("not signed", "run", source, "--agent", "echo", "--config", "keys.yaml")
		d.refuses("not signed", "rescore", "run", source, "--config", "keys.yaml")
	}
	d.refuses("not signed", "list", "bare.wasm", "--config", "keys.yaml")
	d.refuses("not signed", "inspect", "bare.wasm", "--config", "keys.yaml")
	if made, _ := os.ReadDir(cache); len(made) > 0 {
		t.Errorf("the cache holds %v", made)
	}
}

func startRegistry(t *testing.T, users string) (host string, stop func()) {
	program, dir := testenv.Need(t, "docker-registry"), t.TempDir()
	host = testenv.FreeAddress(t)
	config := fmt.Sprintf("version: 0.1\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {addr: %q}\n", dir, host)
	files := &desk{t: t, dir: dir}
	if users != "" {
		files.write("users", users)
		config += fmt.Sprintf("auth: {htpasswd: {realm: test, path: %q}}\n", filepath.Join(dir, "users"))
	}
	files.write("config.yml", config)
	return host, testenv.Serve(t, exec.Command(program, "serve", filepath.Join(dir, "config.yml")), host)
}

func getJSON(t *testing.T, url string, target any) {
	request, _ := http.NewRequest(http.MethodGet, url, nil)
	request.Header.Set("Accept", "application/vnd.oci.image.manifest.v1+json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(target); err != nil {
		t.Fatal(err)
	}
}

func TestPublishingThroughARegistry(t *testing.T) {
	t.Parallel()
	host, stop := startRegistry(t, "")
	author, key := newAuthor(t)
	repository, digest := "oci://"+host+"/evals/greeting", pack.DigestOf(author.contents("signed.wasm"))
	byManifest := strings.TrimSpace(author.run(0, "push", "signed.wasm", repository+":1.0"))
	if again := strings.TrimSpace(author.run(0, "push", "signed.wasm", repository+":1.0")); again != byManifest {
		t.Errorf("the same pack was pushed as %s and %s", byManifest, again)
	}

	type descriptor struct{ MediaType, Digest string }
	var manifest struct {
		Config descriptor
		Layers []descriptor
	}
	var config map[string]any
	getJSON(t, "http://"+host+"/v2/evals/greeting/manifests/1.0", &manifest)
	getJSON(t, "http://"+host+"/v2/evals/greeting/blobs/"+manifest.Config.Digest, &config)
	want := "application/vnd.wasm.config.v0+json [{application/wasm " + digest + "}] map[architecture:wasm layerDigests:[" + digest + "] os:wasip1]"
	if got := fmt.Sprintf("%s %v %v", manifest.Config.MediaType, manifest.Layers, config); got != want {
		t.Errorf("the artifact is %s, want %s", got, want)
	}

	newStranger := func() *desk { return newDesk(t, "WASMEVAL_CACHE="+t.TempDir(), "DOCKER_CONFIG="+t.TempDir()) }
	for _, source := range []string{repository + ":1.0", byManifest, repository + "@" + digest, repository + ":gone@" + digest} {
		stranger := newStranger()
		stranger.run(0, "pull", source, "--key", key)
		if got := pack.DigestOf(stranger.contents("greeting.wasm")); got != digest {
			t.Errorf("%s gave %s", source, got)
		}
	}
	stranger := newStranger()
	stranger.run(0, "run", repository+":1.0", "--agent", "echo", "--key", key, "--out", "run")
	if header := string(stranger.contents("run/run.json")); !strings.Contains(header, digest) || !strings.Contains(header, key) {
		t.Errorf("the run lacks the digest or the signer:\n%s", header)
	}
	if label := stranger.run(0, "inspect", repository+":1.0"); !strings.Contains(label, repository+":1.0@"+digest) {
		t.Errorf("the label's command is not pinned:\n%s", label)
	}
	stranger.refuses("no such pack", "pull", repository+":2.0")
	stranger.refuses("no such pack", "pull", repository+":1.0@"+pack.DigestOf(nil))
	author.run(0, "push", "unsigned.wasm", repository)
	stranger.refuses("not signed", "pull", repository, "--key", key)
	if _, err := os.Stat(filepath.Join(stranger.dir, "greeting.wasm")); err == nil {
		t.Error("a refused pack was saved")
	}

	stop()
	stranger.run(0, "run", byManifest, "--agent", "echo")
	stranger.run(0, "run", repository+":1.0@"+digest, "--agent", "echo")
	stranger.refuses(repository+":1.0: ", "run", repository+":1.0", "--agent", "echo")
}

func TestARegistryWithPasswords(t *testing.T) {
	t.Parallel()
	host, _ := startRegistry(t, registryUsers)
	d, key := newAuthor(t)
	d.env = append(d.env, "DOCKER_CONFIG="+filepath.Join(d.dir, "docker"))
	logIn := func(password string) {
		d.write("docker/config.json", fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, host, base64.StdEncoding.EncodeToString([]byte("author:"+password))))
	}
	source := "oci://" + host + "/private:1"
	printed := d.refuses("docker login "+host, "push", "signed.wasm", source)
	logIn("CANARY-wrong")
	printed += d.refuses("docker login "+host, "push", "signed.wasm", source)
	printed += d.refuses("takes no credentials", "pull", "oci://author:"+registryPassword+"@"+host+"/private:1")
	if strings.Contains(printed, "CANARY") {
		t.Errorf("a password was printed:\n%s", printed)
	}
	logIn(registryPassword)
	d.run(0, "push", "signed.wasm", source)
	d.run(0, "verify", source, "--key", key)
	d.write("docker/config.json", "{}")
	d.refuses("docker login "+host, "run", source, "--agent", "echo")

	if runtime.GOOS == "windows" {
		return
	}
	d.write("docker/config.json", `{"credsStore":"test"}`)
	d.write("docker/docker-credential-test", "#!/bin/sh\necho '{\"Username\":\"author\",\"Secret\":\""+registryPassword+"\"}'")
	if err := os.Chmod(filepath.Join(d.dir, "docker", "docker-credential-test"), 0o700); err != nil {
		t.Fatal(err)
	}
	d.env = append(d.env, "PATH="+filepath.Join(d.dir, "docker"))
	d.run(0, "run", source, "--agent", "echo")
}

func TestCredentialsInAURLStayOutOfOutputAndRuns(t *testing.T) {
	t.Parallel()
	d, _ := newAuthor(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "CANARY-1" || r.FormValue("sig") != "CANARY-2" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		http.ServeFile(w, r, filepath.Join(d.dir, filepath.Base(r.URL.Path)))
	}))
	if runtime.GOOS == "linux" {
		server.StartTLS()
		d.write("root.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
		d.env = append(d.env, "SSL_CERT_FILE=root.crt")
	} else {
		server.Start()
	}
	defer server.Close()
	at := func(name string) string {
		return strings.Replace(server.URL, "//", "//me:CANARY-1@", 1) + "/" + name + "?sig=CANARY-2"
	}
	printed := d.run(0, "run", at("signed.wasm"), "--agent", "echo", "--out", "run") + d.run(0, "inspect", at("signed.wasm"))
	printed += d.refuses("404", "run", at("missing.wasm"), "--agent", "echo")
	printed += d.refuses("not a WebAssembly module", "list", at("wasmeval.pub"))
	printed += d.refuses("wasmeval pull", "sign", at("signed.wasm"))
	watch, _ := d.command("run", at("signed.wasm"), "--agent", "echo", "--watch").CombinedOutput()
	server.Close()
	printed += string(watch) + d.refuses("signed.wasm: ", "pull", at("signed.wasm"))
	_ = fs.WalkDir(os.DirFS(d.dir), "run", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			printed += string(d.contents(name))
		}
		return nil
	})
	if at := strings.Index(printed, "CANARY"); at >= 0 {
		t.Errorf("a credential got out: %s", printed[max(at-100, 0):at+8])
	}
}
