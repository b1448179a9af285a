def test_users_text_survives_a_pipe_whose_default_is_a_windows_code_page(tmp_path, recoexp):
    windows = {"PYTHONIOENCODING": "cp1252"}
    ratings = "user,item,评分\na,x,1\na,y,2\nb,x,3\nc,y,5\nb,y,4\nc,x,2\nd,x,1\n"
    (tmp_path / "r.csv").write_text(ratings, "utf-8")
    config = "study: compare\ndatasets: [{name: 电影, path: r.csv, columns: {rating: 评分}}]\n"
    (tmp_path / "c.yaml").write_text(f"{config}methods: [mean]\n", "utf-8")
    done = recoexp("run", "c.yaml", "--dry-run", env=windows)
    assert "电影" in done.stdout
    assert "评分" in done.stderr
