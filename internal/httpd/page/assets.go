package page

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"sync"
)

//go:embed assets
var assetFiles embed.FS

// An asset is all files of one kind, joined. Its address changes with its content, so browsers may keep it for good.
type asset struct {
	url, contentType string
	content          []byte
}

var assets = sync.OnceValue(func() map[string]asset {
	all := map[string]asset{}
	for kind, contentType := range map[string]string{
		"css": "text/css; charset=utf-8", "js": "text/javascript; charset=utf-8", "svg": "image/svg+xml",
	} {
		var content []byte
		names, _ := fs.Glob(assetFiles, "assets/*."+kind) // embedded files can't fail
		for _, name := range names {
			data, _ := assetFiles.ReadFile(name)
			content = append(content, data...)
		}
		sum := sha256.Sum256(content)
		all["bobbin."+kind] = asset{fmt.Sprintf("/static/bobbin.%s?v=%x", kind, sum[:6]), contentType, content}
	}
	return all
})

type assetURLs struct{ Style, Script, Icon string }

func urls() assetURLs {
	all := assets()
	return assetURLs{all["bobbin.css"].url, all["bobbin.js"].url, all["bobbin.svg"].url}
}

// HandleAssets adds the styles, the script and the icon that every page names.
func HandleAssets(mux *http.ServeMux) {
	mux.HandleFunc("GET /static/{name}", func(w http.ResponseWriter, r *http.Request) {
		a, ok := assets()[r.PathValue("name")]
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", a.contentType)
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
		_, _ = w.Write(a.content)
	})
}
