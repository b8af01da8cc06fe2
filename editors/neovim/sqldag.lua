-- Starts `sqldag lsp` for each script that you open in a project. Copy this file to ~/.config/nvim/plugin/.

local client

local function attach(event)
  local file = vim.fn.fnamemodify(event.file, ":p")
  local folder = vim.fn.fnamemodify(file, ":h")
  if vim.fn.findfile("sqldag.yml", vim.fn.escape(folder, " ,") .. ";") == "" then
    return
  end
  -- One server looks after all projects.
  local config = { name = "sqldag", cmd = { "sqldag", "lsp" } }
  if vim.lsp.start then
    vim.lsp.start(config, {
      reuse_client = function(other)
        return other.name == "sqldag"
      end,
    })
  else
    client = client or vim.lsp.start_client(config)
    vim.lsp.buf_attach_client(event.buf, client)
  end
end

vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile" }, {
  pattern = { "*.sql", "*.hql", "*.q", "*.sh", "*.py", "*.j2", "*.jinja", "sqldag.yml" },
  callback = attach,
})
