name: ignored
config: {kept: theirs, added: theirs}
components:
  - {id: shared, className: com.example.Shared}
bolts:
  - {id: write, className: com.example.Write}
  - {id: 007, className: com.example.Ignored}
