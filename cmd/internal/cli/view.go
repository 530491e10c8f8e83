package cli

import (
	"cmp"
	"io"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/engine/view"
)

// usualPort keeps links and the chosen theme good from one start to the next.
const usualPort = 7357

func (a *app) viewCommand() *cobra.Command {
	var out string
	var port uint16
	var noOpen bool
	command := &cobra.Command{
		Use:   "view [RUN…]",
		Short: "Browse runs in a web page, or save them as one HTML file",
		Long: "Browse runs in a web page that only this machine can reach: those named, or else all in " + store.RunsDir + ".\n" +
			"With --out, save the named runs, or else the latest, as one HTML file that needs no server.",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 && out != "" {
				args = []string{latestRun}
			}
			var dirs []string
			for _, name := range args {
				run, err := openRun(name)
				if err != nil {
					return err
				}
				dirs = append(dirs, run.Dir)
			}
			if out != "" {
				if err := replaceFile(out, func(file io.Writer) error { return view.Export(command.Context(), file, dirs) }); err != nil {
					return err
				}
				return a.say("Wrote %s", out)
			}
			runs := func() ([]string, error) { return dirs, nil }
			if len(dirs) == 0 {
				runs = func() ([]string, error) { return store.List(".") }
			}
			server, err := view.Listen(runs, int(port))
			if err != nil && !command.Flags().Changed("port") {
				server, err = view.Listen(runs, 0)
			}
			if err != nil {
				return err
			}
			if !noOpen && terminalWidth(a.Stderr) > 0 {
				// An opener may last as long as the browser. If there is none, the address is printed anyway.
				go func() { _ = browser.OpenURL(server.URL()) }()
			}
			return cmp.Or(a.say("Viewing at %s (Ctrl-C stops)", server.URL()), server.Serve(command.Context()))
		},
	}
	flags := command.Flags()
	flags.StringVarP(&out, "out", "o", "", "write a self-contained HTML `FILE` instead of serving")
	flags.Uint16Var(&port, "port", usualPort, "listen on port `N`; 0 finds a free one, as does the default if it is taken")
	flags.BoolVar(&noOpen, "no-open", false, "do not open a browser")
	command.MarkFlagsMutuallyExclusive("out", "port")
	return command
}
