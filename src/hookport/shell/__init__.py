"""Read a shell line: `syntax` makes a tree of it, `commands` finds what it runs, `paths` the files.

The names here say which files a search takes in, which both of the last two need to know.
"""

# Among the names that a command skips, these stand for files that git has to be asked about.
IGNORED = ":ignored"
UNCHANGED = ":unchanged"  # Those that are ignored, and those that are as git has them.

# The files that the most common of ripgrep's types stand for.
FILE_TYPES = {
    "c": "*.c *.h *.c.in *.h.in *.cats",
    "css": "*.css *.scss",
    "go": "*.go",
    "java": "*.java *.jsp *.jspx *.properties",
    "js": "*.js *.jsx *.cjs *.mjs *.vue",
    "json": "*.json *.sarif composer.lock",
    "md": "*.md *.markdown *.mdown *.mdwn *.mkd *.mkdn *.mdx",
    "py": "*.py *.pyi",
    "rust": "*.rs",
    "ts": "*.ts *.tsx *.cts *.mts",
    "yaml": "*.yaml *.yml",
}
