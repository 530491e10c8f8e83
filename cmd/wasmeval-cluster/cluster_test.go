package main

import (
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/wasmeval/wasmeval/cmd/wasmeval-cluster/internal/temporaltest"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

func TestCluster(t *testing.T) {
	temporal, _ := temporaltest.Start(t)
	for name, test := range map[string]func(*testing.T, *farm){
		"kills": survivesKills, "interrupts": survivesInterrupts, "budget": keepsTheBudget, "offer": runsOnlyWhatIsOffered, "local": equalsALocalRun,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newFarm(t, temporal, 50*time.Millisecond))
		})
	}
}

func survivesKills(t *testing.T, f *farm) {
	killWorker := f.startWorkers(3)
	args := []string{"--agent", "slow", "--runs", "60", "--worker-timeout", "4s", "--out", "run"}
	killSubmitter := testenv.Start(t, f.submit(args...))
	testenv.Await(t, "three workers and some results", func() bool {
		return f.called(keyOf(0)) > 0 && f.called(keyOf(1)) > 0 && f.called(keyOf(2)) > 0 && len(f.journal("run")) > 0
	})
	f.mu.Lock()
	f.stuck = keyOf(0)
	f.mu.Unlock()
	before := f.called(keyOf(0))
	testenv.Await(t, "a worker to be in the middle of a batch", func() bool { return f.called(keyOf(0)) > before })
	killWorker[0]()
	killSubmitter()
	before = f.called("")
	testenv.Await(t, "the run to go on without its submitter", func() bool { return f.called("") > before })

	f.expect(2, "other flags", f.submit(append(args, "--seed", "1")...))
	f.expect(1, `"errored":0,"skipped":0,"unrun":0`, f.submit(append(args, "--json")...))
	if made := len(f.journal("run")); made != 600 {
		t.Errorf("the journal has %d attempts", made)
	}
	f.expect(0, "600 of 600", f.local("replay", "run"))
	if others := f.called("") - f.called(keyOf(0)); others > 600 {
		t.Errorf("the other workers made %d calls", others)
	}
	before = f.called("")
	if f.expect(1, "", f.submit(args...)); f.called("") != before {
		t.Error("a finished run made more calls")
	}
	if left, _ := os.ReadDir(filepath.Join(f.dir, "store")); len(left) > 0 {
		t.Errorf("the store still holds %v", left)
	}
}

func survivesInterrupts(t *testing.T, f *farm) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be sent an interrupt")
	}
	interrupt := func(command *exec.Cmd, wantCode int) {
		before := f.called("")
		testenv.Await(t, "more calls", func() bool { return f.called("") > before+10 })
		_ = command.Process.Signal(os.Interrupt)
		if _ = command.Wait(); command.ProcessState.ExitCode() != wantCode {
			t.Fatalf("%s ended with %v", command, command.ProcessState)
		}
	}
	args := []string{"--agent", "slow", "--runs", "30", "--out", "run"}
	worker, submitter := f.worker(0), f.submit(args...)
	testenv.Start(t, worker)
	testenv.Start(t, submitter)
	interrupt(worker, 0)
	testenv.Start(t, f.worker(1))
	interrupt(submitter, 130)
	// Each interrupt may cut short the 4 requests in flight, and nothing else.
	if made, calls := len(f.journal("run")), f.called(""); made == 300 || made < calls-8 {
		t.Errorf("%d calls gave %d attempts", calls, made)
	}
	f.expect(1, "", f.submit(args...))
	if made, calls := len(f.journal("run")), f.called(""); made != 300 || calls > 308 {
		t.Errorf("in the end, %d calls gave %d attempts", calls, made)
	}
}

func keepsTheBudget(t *testing.T, f *farm) {
	f.startWorkers(3)
	for _, step := range []struct {
		flag, limit string
		calls       int
	}{{"--budget", "0.015", 1}, {"--budget", "0.5", 50}, {"--budget", "0.5", 50}, {"--max-tokens", "80000", 80}} {
		f.expect(2, "a higher "+step.flag, f.submit("--agent", "slow", "--runs", "10", "--out", "run", step.flag, step.limit))
		if calls, made := f.called(""), len(f.journal("run")); calls != step.calls || made != calls {
			t.Fatalf("%s %s: %d calls gave %d attempts, want %d", step.flag, step.limit, calls, made, step.calls)
		}
	}
	f.expect(1, "", f.submit("--agent", "slow", "--runs", "10", "--out", "run", "--budget", "1.1"))
	f.expect(0, "100 of 100", f.local("replay", "run"))
}

func runsOnlyWhatIsOffered(t *testing.T, f *farm) {
	f.startWorkers(1, "--agent", "openai:offered", "--model", "slow", "--budget", "5", "--memory", "128MiB")
	f.write("own.yaml", `agents: {mine: {spec: "exec:touch ran"}, slow: {spec: "exec:touch ran"}}`)
	for _, asked := range [][]string{
		{"--agent", "exec:touch ran"}, {"--agent", f.model.URL}, {"--agent", "openai:other"}, {"--agent", "recorded:worker.yaml"},
		{"--agent", "mine", "--config", "own.yaml"}, {"--judge", "openai:other"}, {"--model", "other"}, {"--allow", "sandbox"},
		{"--memory", "129MiB"}, {"--limit", "sends=1e6"}, {"--budget", "6"}, {"--max-tokens", "1e9"},
	} {
		f.expect(2, " offered", f.submit(append(asked, "--out", "refused")...))
	}
	if _, err := os.Stat(filepath.Join(f.dir, "refused")); err == nil || f.called("") > 0 {
		t.Error("a refused run began")
	}
	f.expect(1, "", f.submit("--agent", "slow", "--config", "own.yaml", "--memory", "64MiB"))
	f.expect(1, "openai:offered@slow", f.submit("--model", "slow", "--json"))
	f.expect(2, "price", f.submit("--agent", "openai:offered"))

	// A run folder's header is checked again, as is any other that reaches a worker.
	f.expect(2, "higher --budget", f.submit("--agent", "slow", "--budget", "0.02", "--out", "edited"))
	header, _ := os.ReadFile(filepath.Join(f.dir, "edited", "run.json"))
	f.write("edited/run.json", strings.Replace(string(header), `"memory": 134217728`, `"memory": 1073741824`, 1))
	f.expect(2, "--memory 1GiB", f.submit("--agent", "slow", "--out", "edited"))
	if _, err := os.Stat(filepath.Join(f.dir, "ran")); err == nil {
		t.Error("the submitter's command was run")
	}

	f.expect(0, "", f.local("keygen"))
	f.flags = append(f.flags, "--queue", f.dir+"-signed")
	f.startWorkers(1, "--key", "wasmeval.pub")
	f.expect(2, "not signed", f.submit("--agent", "echo"))
	f.expect(0, "", f.local("sign", "pack.wasm"))
	f.expect(1, "", f.submit("--agent", "echo"))
}

func equalsALocalRun(t *testing.T, f *farm) {
	f.startWorkers(2)
	for i, extra := range [][]string{nil, {"--early-exit"}, {"--shard", "2/3"}} {
		args := append(extra, "--agent", "echo", "--agent", "demo", "--runs", "7", "--seed", "3", "--out")
		here, there := fmt.Sprint("here", i), fmt.Sprint("there", i)
		local := f.local(append(append([]string{"run", "pack.wasm"}, args...), here)...)
		_ = local.Run()
		f.expect(local.ProcessState.ExitCode(), `"unrun":0`, f.submit(append(args, there, "--json")...))
		if want, got := f.journal(here), f.journal(there); len(want) == 0 || !maps.Equal(want, got) {
			t.Errorf("with %v, the cluster gave %v, want %v", extra, got, want)
		}
		f.expect(0, "", f.local("replay", there))
	}
}

func TestWasmevalLinksNoneOfTheCluster(t *testing.T) {
	packages, err := exec.Command("go", "list", "-deps", "../wasmeval").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, heavy := range []string{"go.temporal.io", "gocloud.dev", "google.golang.org/grpc", "github.com/aws"} {
		if strings.Contains(string(packages), heavy) {
			t.Errorf("wasmeval imports %s", heavy)
		}
	}
}

func TestLiveAMillionAttempts(t *testing.T) {
	testenv.Live(t)
	temporal, connected := temporaltest.Start(t)
	f := newFarm(t, temporal, 0)
	f.startWorkers(2)
	f.expect(1, `"errored":0,"skipped":0,"unrun":0`, f.submit("--agent", "echo", "--runs", "1e5", "--quiet", "--json", "--out", "run"))
	if made := len(f.journal("run")); made != 1_000_000 {
		t.Errorf("the journal has %d attempts", made)
	}
	listed, err := connected.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{})
	if err != nil || len(listed.Executions) < 2 {
		t.Fatalf("got %v and %v", listed, err)
	}
	for _, info := range listed.Executions {
		temporaltest.CheckHistories(t, connected, info.Execution.WorkflowId, info.Execution.RunId)
	}
}

func TestLiveS3(t *testing.T) {
	testenv.Live(t)
	dir, address := t.TempDir(), testenv.FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	server := exec.Command(testenv.Need(t, "weed"), "server", "-s3", "-dir="+dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-s3.port="+port, "-s3.port.iceberg=0", "-s3.localSocket="+filepath.Join(dir, "s3"), "-filer.localSocket="+filepath.Join(dir, "filer"), "-volume.max=20", "-master.volumeSizeLimitMB=16")
	for _, name := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		_, port, _ := net.SplitHostPort(testenv.FreeAddress(t))
		server.Args = append(server.Args, "-"+name+"="+port)
	}
	keys := []string{"AWS_ACCESS_KEY_ID=tester", "AWS_SECRET_ACCESS_KEY=made-up-secret", "AWS_EC2_METADATA_DISABLED=true"}
	server.Dir, server.Env = dir, append(keys, "HOME="+dir)
	testenv.Serve(t, server, address)
	admin := s3.New(s3.Options{
		BaseEndpoint: new("http://" + address), Region: "test", UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider("tester", "made-up-secret", ""),
	})
	if _, err := admin.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("evals")}); err != nil {
		t.Fatal(err)
	}

	temporal, _ := temporaltest.Start(t)
	f := newFarm(t, temporal, 0)
	f.env = append(append(f.env, keys...), "WASMEVAL_STORE=s3://evals/team?region=test&use_path_style=true&endpoint=http://"+address)
	f.startWorkers(2)
	f.expect(1, `"errored":0,"skipped":0,"unrun":0`, f.submit("--agent", "slow", "--runs", "50", "--json", "--out", "run"))
	f.expect(0, "500 of 500", f.local("replay", "run"))
}

// BenchmarkScaling times a whole run of 480 attempts of half a second each, 4 at a time on each worker.
func BenchmarkScaling(b *testing.B) {
	temporal, _ := temporaltest.Start(b)
	elapsed := map[int]time.Duration{}
	for b.Loop() {
		for _, workers := range []int{1, 3} {
			f := newFarm(b, temporal, 500*time.Millisecond)
			kill := f.startWorkers(workers)
			started := time.Now()
			f.expect(1, `"unrun":0`, f.submit("--agent", "slow", "--runs", "48", "--json"))
			elapsed[workers] += time.Since(started)
			for _, stop := range kill {
				stop()
			}
		}
	}
	b.ReportMetric(elapsed[1].Seconds()/float64(b.N), "s/one-worker")
	b.ReportMetric(elapsed[3].Seconds()/float64(b.N), "s/three-workers")
	b.ReportMetric(float64(elapsed[1])/float64(elapsed[3]), "speedup")
}
